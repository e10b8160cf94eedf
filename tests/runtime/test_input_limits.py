"""Settings and rules that would exhaust the computer are refused before they do."""

import errno
import mmap

import pytest

from inspector.acquisition.assembly.slots import BoardSlots
from inspector.config import Settings
from inspector.runtime.errors import InputError
from inspector.runtime.typed_toml import read_toml
from inspector.service.monitoring.doctor import examine
from inspector.vision.grading.rules import Rules

HUGE = {
    "line": {"board_slots": 64},
    "cameras": {"count": 16, "width_px": 4096},
    "image": {"length_px": 65_000},
    "belt": {"gate_distance_mm": 100_000},
}
EXCESSIVE = {
    "lists": ("a = " + "[" * 5000 + "]" * 5000, "too deeply"),
    "tables": ("a = " + "{a = " * 5000 + "1" + "}" * 5000, "too deeply"),
    "digits": ("[cameras]\ncount = " + "9" * 5000, "line 2 has a number of over 100 digits"),
    "hex digits": ("[cameras]\ncount = 0x" + "f" * 5000, "over 100 digits"),
    "dots": ("a." * 2000 + "a = 1", "over 32 parts"),
    "quoted dots": ("[" + '"a\\"" . \'b\'.' * 1000 + "a]", "over 32 parts"),
    "keys": ("".join(f"key{n} = 1\n" for n in range(5000)), "more problems"),
    "long value": ('line = "' + "x" * 900_000 + '"', "line"),
}


@pytest.mark.parametrize("model", [Settings, Rules])
@pytest.mark.parametrize("name", EXCESSIVE)
def test_an_excessive_file_gets_a_short_refusal(tmp_path, model, name):
    text, words = EXCESSIVE[name]
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=words) as refusal:
        read_toml(tmp_path / "a.toml", model)
    assert len(str(refusal.value)) < 10_000


def test_ruled_comments_are_no_excess(tmp_path):
    (tmp_path / "a.toml").write_text("".join(f"# {mark * 120}\n" for mark in ".-_="))
    assert read_toml(tmp_path / "a.toml", Settings) == Settings()


def test_settings_beyond_the_computer_say_how_much_memory_they_need():
    settings = Settings.model_validate(HUGE)
    with pytest.raises(InputError, match=r"board_slots = 64 .* needs 3\d\d\.\d GB.* computer has"):
        BoardSlots.of(settings, "top")
    assert [(each.check, each.state) for each in examine(settings)] == [("memory", "fail")]


def test_so_do_settings_beyond_the_process(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    monkeypatch.setattr(mmap, "mmap", refuse)
    with pytest.raises(InputError, match=r"needs 0\.3 GB"):
        BoardSlots.of(Settings(), "top")
