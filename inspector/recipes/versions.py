"""Who changed a recipe, and how to go back. Each version keeps the rules that it ran by."""

import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from inspector.protocol.messages import Message, time_text
from inspector.recipes.kept_boards import BOARDS, drop_old_boards
from inspector.recipes.storage import taught_facts
from inspector.recipes.version_folders import RULES, new_version, version_numbers
from inspector.runtime.files import make_folder, sync_tree, write_whole

_CHANGE = "change.json"


class Change(Message):
    format: Literal[1] = 1
    time: str
    user: str
    what: str


def history(folder: Path) -> dict[int, Change]:
    """By version number, the newest first."""
    versions = {}
    for number in reversed(version_numbers(folder)):
        if (note := folder / f"v{number}" / _CHANGE).exists():
            versions[number] = Change.read(note)
        else:
            time, boards = taught_facts(folder / f"v{number}")
            what = f"Taught from {boards} boards, by command"
            versions[number] = Change(time=time, user="", what=what)
    return versions


def edited_by_hand(folder: Path) -> bool:
    """Whether the rules in force are no longer those that the newest version was saved with."""
    saved = folder / f"v{max(version_numbers(folder), default=0)}" / RULES
    return saved.exists() and saved.read_bytes() != (folder / RULES).read_bytes()


def check_out(folder: Path, number: int | None, target: Path) -> None:
    """Make `target` a recipe with just this version and its rules; or with what is in force."""
    numbers = version_numbers(folder)
    make_folder(target)
    _copy_model(folder / f"v{number or numbers[-1]}", target / "v1")
    # A version that `teach` superseded shared its rules with the next.
    kept = [folder / f"v{each}" / RULES for each in numbers if number and each >= number]
    shutil.copy(next((rules for rules in kept if rules.exists()), folder / RULES), target / RULES)
    sync_tree(target)


def check_in(source: Path, folder: Path, change: Change) -> int:
    """Add the source's newest version and its rules to this recipe. Nothing earlier is lost."""
    if edited_by_hand(folder):
        saved = time_text(datetime.fromtimestamp((folder / RULES).stat().st_mtime, UTC))
        _add_version(folder, folder, Change(time=saved, user="", what="Rules edited in the file"))
    elif newest := max(version_numbers(folder), default=0):
        write_whole(folder / f"v{newest}" / RULES, (folder / RULES).read_bytes())
    return _add_version(source, folder, change)


def _add_version(source: Path, folder: Path, change: Change) -> int:
    rules = (source / RULES).read_bytes()
    with new_version(folder, rules) as (draft, number):
        _copy_model(source / f"v{max(version_numbers(source))}", draft)
        (draft / RULES).write_bytes(rules)
        (draft / _CHANGE).write_text(change.model_dump_json(indent=1), "utf-8")
    drop_old_boards(folder)
    return number


def _copy_model(version: Path, target: Path) -> None:
    ignored = shutil.ignore_patterns(RULES, _CHANGE, ".*")
    shutil.copytree(version, target, ignore=ignored, copy_function=_copy, dirs_exist_ok=True)


def _copy(source: str, target: str) -> None:
    """Boards are large and never edited, so versions on one disk share their files."""
    if Path(source).parent.name == BOARDS:
        with suppress(OSError):
            Path(target).hardlink_to(source)
            return
    shutil.copy2(source, target)
