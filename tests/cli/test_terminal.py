"""What the commands print for people."""

import re

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from inspector.cli.app import app
from inspector.runtime.images import write_image
from tests.support.helpers import on_belt, run, surface


@pytest.mark.parametrize("command", [[], *([name] for name in get_command(app).commands)], ids=str)
def test_help_shows_no_python_types(command):
    page = CliRunner().invoke(app, [*command, "--help"]).output
    assert "--help" in page
    assert not re.findall(r"<(?:bool|list|str|int|float|path)", page)


def test_an_ascii_locale_gets_the_nearest_letters(tmp_path, monkeypatch):
    pixels = surface(170, (200, 200))
    pixels[90:98, 90:98] = 60
    write_image(tmp_path / "dub č.png", on_belt(pixels))
    for name, value in ("LC_ALL", "C"), ("PYTHONUTF8", "0"), ("PYTHONCOERCECLOCALE", "0"):
        monkeypatch.setenv(name, value)
    done = run("inspect", tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "dub \\u010d.png" in done.stdout and " mm2 " in done.stdout
