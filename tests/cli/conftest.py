import sys

import pytest

from wordkin.cli import app


@pytest.fixture
def run_cli(monkeypatch, capsys, tmp_path, clustered_lines):
    """A function from a command line to (exit code, stdout, stderr), run next to text.txt."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("\n".join(clustered_lines))

    def run_command(command):
        monkeypatch.setattr(sys, "argv", ["wordkin", *command.split()])
        with pytest.raises(SystemExit) as exit_info:
            app.main()
        return exit_info.value.code, *capsys.readouterr()

    return run_command
