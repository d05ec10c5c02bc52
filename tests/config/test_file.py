import pytest

from config.errors import BadInputError
from config.file import read_settings, render_settings
from config.settings import Settings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_survive_notepad(tmp_path, encoding):
    changes = {"market.folder": r"C:\new\données", "market.columns": {"prices.close": "PRC"}}
    settings, path = Settings().changed(changes), tmp_path / "decile.toml"
    path.write_text(render_settings(settings), encoding=encoding, newline="\r\n")
    assert read_settings(path) == settings


def test_a_mapped_column_needs_no_quotes(tmp_path):
    path = tmp_path / "decile.toml"
    path.write_text('[market.columns]\nprices.close = "PRC"\n"prices.id" = "PERMNO"\n')
    assert read_settings(path).market.columns == {"prices.close": "PRC", "prices.id": "PERMNO"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[market]\nfolder = "données"'.encode("cp1252"), "encoding UTF-8"),
        ("[market]\nfolder = “data”".encode(), "line 2.*straight quotes"),
        (rb'market.folder = "C:\Users\me"', "single ones around a Windows path"),
        (rb'market.folder = "C:\new\tables"', "single quotes"),
        (b"[account]\nleg = 0,5", "line 2.*decimals need a point"),
        (b"[gate]\nenabled = False", "line 2.*lower case"),
        (b"[Gate]\nenabled = false", "Did you mean gate"),
    ],
)
def test_a_slip_is_explained(tmp_path, content, message):
    (tmp_path / "decile.toml").write_bytes(content)
    with pytest.raises(BadInputError, match=message):
        read_settings(tmp_path / "decile.toml")


def test_a_missing_file_is_explained(tmp_path):
    with pytest.raises(BadInputError, match="decile init"):
        read_settings(tmp_path / "decile.toml")
