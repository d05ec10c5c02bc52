import sys

from tests.cli import decile, done


def test_the_demo_runs_the_real_pipeline_and_its_gate_opens_and_shuts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out = done("demo").out
    home = ("--home", "decile-demo")
    assert all(words in out for words in ("SYNTHETIC", "open", "shut on cost", "delisting return"))
    assert "synthetic" in (tmp_path / "decile-demo" / "report.html").read_text(encoding="utf-8").lower()
    months = done("track", "--json", *home).json["months"]
    assert (months[0]["gate"]["open"], months[-1]["gate"]["open"]) == (True, False)
    plan = done("plan", "--json", *home).json
    assert (plan["synthetic"], plan["universe"], plan["regime"]["factors"]) == (True, 1000, ["MKT", "RMW"])
    assert "2001-06" <= plan["regime"]["breaks"][-1] <= "2002-06"
    for command in ("plan", "status", "review", "track", "regimes", "check"):
        assert "SYNTHETIC" in done(command, *home).out, command
    done("verify", *home)


def an_earlier_demo(home):
    (home / "market").mkdir()
    (home / "backups").mkdir()
    for name in ("DEMO.txt", "market/prices.csv", "compare.json", "backups/ledger-1.db", "notes.txt"):
        (home / name).write_text("kept")


def test_a_new_demo_shows_nothing_of_the_last_one(tmp_path, monkeypatch):
    an_earlier_demo(tmp_path)
    (tmp_path / "market" / "SYNTHETIC.txt").touch()
    monkeypatch.setattr("decile.cli.commands.demo.write_synthetic_market", lambda *_, **__: sys.exit(9))
    assert decile("demo", "--home", tmp_path).code == 9
    assert {path.name for path in tmp_path.iterdir()} == {"DEMO.txt", "decile.toml", "notes.txt"}


def test_a_demo_home_that_was_given_real_data_is_left_alone(tmp_path):
    an_earlier_demo(tmp_path)
    assert decile("demo", "--home", tmp_path).code == 2
    assert (tmp_path / "market" / "prices.csv").read_text() == "kept"
