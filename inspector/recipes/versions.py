"""Who changed a recipe, and how to go back. Each version keeps the rules that it ran by."""

import shutil
import tempfile
from pathlib import Path
from typing import Literal, NamedTuple

from inspector.folders import write_whole
from inspector.messages import Message
from inspector.recipes.storage import RULES, taught_facts, version_numbers

_CHANGE = "change.json"


class Change(Message):
    format: Literal[1] = 1
    time: str
    user: str
    what: str


class Version(NamedTuple):
    number: int
    change: Change


def history(folder: Path) -> list[Version]:
    """The newest first."""
    versions = []
    for number in sorted(version_numbers(folder), reverse=True):
        if (note := folder / f"v{number}" / _CHANGE).exists():
            change = Change.model_validate_json(note.read_bytes())
        else:
            time, boards = taught_facts(folder / f"v{number}")
            change = Change(time=time, user="", what=f"Taught from {boards} boards, by command")
        versions.append(Version(number, change))
    return versions


def check_out(folder: Path, number: int, target: Path) -> None:
    """Make `target` a recipe with just this version, and the rules that it last ran by."""
    shutil.copytree(
        folder / f"v{number}", target / "v1", ignore=shutil.ignore_patterns(RULES, _CHANGE)
    )
    # A version that `teach` superseded shared its rules with the next.
    later = sorted(each for each in version_numbers(folder) if each >= number)
    kept = [folder / f"v{each}" / RULES for each in later[:-1]]
    shutil.copy(next((rules for rules in kept if rules.exists()), folder / RULES), target / RULES)


def check_in(source: Path, folder: Path, change: Change) -> int:
    """Add the source's newest version and its rules to this recipe. Nothing earlier is lost."""
    folder.mkdir(parents=True, exist_ok=True)
    newest = max(version_numbers(folder), default=0)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        draft = Path(
            shutil.copytree(source / f"v{max(version_numbers(source))}", Path(scratch, "v"))
        )
        shutil.copy(source / RULES, draft)
        (draft / _CHANGE).write_text(change.model_dump_json(indent=1), "utf-8")
        if newest:
            write_whole(folder / f"v{newest}" / RULES, (folder / RULES).read_bytes())
        draft.rename(folder / f"v{newest + 1}")
        write_whole(folder / RULES, (source / RULES).read_bytes())
    return newest + 1
