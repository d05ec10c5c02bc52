import subprocess
import sys
from pathlib import Path

from config.scratch import create_scratch_directory

PROGRAM = """
import pathlib, sys
from config.scratch import create_scratch_directory
with create_scratch_directory(pathlib.Path(sys.argv[1]), ".work-") as directory:
    (directory / "data").touch()
    print(directory, flush=True)
    sys.stdin.read()
"""


def test_a_directory_is_kept_while_its_process_lives_and_removed_after_a_kill(tmp_path):
    (tmp_path / ".work-notes").mkdir()
    command, root = [sys.executable, "-c", PROGRAM, tmp_path], Path(__file__).parents[2]
    with subprocess.Popen(
        command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        other_directory = Path(process.stdout.readline().strip())
        with create_scratch_directory(tmp_path, ".work-"):
            assert (other_directory / "data").exists()
        process.kill()
    with create_scratch_directory(tmp_path, ".work-"):
        assert not other_directory.exists()
    assert [path.name for path in tmp_path.iterdir()] == [".work-notes"]
