"""What a kill or a power cut leaves of recipes and the other stored files."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from inspector.protocol.keys import make_keys, service_pair
from inspector.recipes.model_file import load_model, save_model
from inspector.recipes.storage import RULES, check_target, load_recipe, version_numbers
from inspector.recipes.versions import Change, check_in, check_out, edited_by_hand, history
from inspector.runtime.files import write_whole
from tests.support.paths import STORED

CHANGE = Change(time="2027-01-02T06:00:00.000Z", user="grader", what="Stricter")


def left_by_kills(folder, work):
    """A copy of the folder in each state that it passes through during the work."""
    copies, states = [], [None]

    def look(frame, event, called):
        if event == "c_return" and called.__module__ in ("posix", "io", "_io"):
            state = sorted((path, path.stat().st_size) for path in folder.rglob("*"))
            if state != states[-1] and folder.exists():
                states.append(state)
                copy = folder.with_name(f"killed-{len(states)}") / folder.name
                copies.append(shutil.copytree(folder, copy))

    sys.setprofile(look)
    try:
        work()
    finally:
        sys.setprofile(None)
    assert len(copies) > 3
    return copies


@pytest.fixture
def oak(tmp_path):
    return shutil.copytree(STORED / "recipe-1", tmp_path / "oak")


@pytest.fixture
def stricter(oak, tmp_path):
    check_out(oak, None, folder := tmp_path / "stricter")
    (folder / RULES).write_text((oak / RULES).read_text().replace('["A", "B"]', '["A"]'))
    return folder


def test_a_kill_in_check_in_leaves_the_old_pair_or_the_new(oak, stricter):
    found = set()
    for left in left_by_kills(oak, lambda: check_in(stricter, oak, CHANGE)):
        recipe = load_recipe(left)
        found.add((recipe.name, *recipe.rules.accept))
        assert not edited_by_hand(left)
        number = check_in(stricter, left, CHANGE)
        assert list(history(left)) == list(range(number, 0, -1))
        assert not list(left.glob(".new*"))
    assert found == {("oak@1", "A", "B"), ("oak@2", "A")}


def test_a_kill_in_the_first_check_in_leaves_a_folder_that_takes_another(stricter, tmp_path):
    ash = tmp_path / "ash"
    for left in left_by_kills(ash, lambda: check_in(stricter, ash, CHANGE)):
        assert bool(version_numbers(left)) == (left / RULES).exists()
        check_target(left)
        check_in(stricter, left, CHANGE)
        assert load_recipe(left).rules.accept == ["A"]


def test_a_kill_while_keys_are_made_leaves_no_half_key(tmp_path):
    for left in left_by_kills(tmp_path / "keys", lambda: make_keys(tmp_path / "keys", ["plc"])):
        make_keys(left, ["plc"])
        assert service_pair(left).public.decode() in (left / "clients/plc/service.key").read_text()


@pytest.mark.parametrize("stored", ["recipe", "model", "keys", "file"])
def test_stored_files_and_their_names_are_synced(stored, stricter, tmp_path, monkeypatch):
    def state(path):
        content = {each.name for each in path.iterdir()} if path.is_dir() else path.read_bytes()
        return path.stat().st_ino, content

    synced, disk = [], tmp_path / "disk"
    disk.mkdir()
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append(state(Path(f"/proc/self/fd/{fd}"))))
    target = disk / "new" / "folder"
    {
        "recipe": lambda: [check_in(stricter, target, CHANGE) for _ in range(2)],
        "model": lambda: save_model(load_model(STORED / "classifier-1.model"), target),
        "keys": lambda: make_keys(target, ["plc"]),
        "file": lambda: write_whole(target, b"whole"),
    }[stored]()
    assert [path for path in (disk, *disk.rglob("*")) if state(path) not in synced] == []
