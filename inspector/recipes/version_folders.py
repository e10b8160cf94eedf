"""The versions in a recipe's folder, and how one is added together with its rules.

A version that brings rules arrives with them in a file of its own, and does not count while it
holds that file. Renaming the file to the recipe's rules.toml therefore puts both in force in one
step, and after a kill at any other moment a reader needs no repair to find the old pair.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector.runtime.files import locked, make_folder, move, sync_tree

RULES = "rules.toml"
_RULES_TO_COME = "unfinished-rules.toml"
_DRAFT = ".new-version"


def version_numbers(folder: Path) -> list[int]:
    """In rising order."""
    names = (
        re.fullmatch("v([0-9]+)", path.name) for path in folder.glob("v*/") if not is_leftover(path)
    )
    return sorted(int(name[1]) for name in names if name)


def is_leftover(path: Path) -> bool:
    """Whether this entry of a recipe's folder is hidden, or a version that was never finished."""
    return path.name.startswith(".") or any(path.glob(_RULES_TO_COME))


@contextmanager
def new_version(folder: Path, rules: bytes | None) -> Iterator[tuple[Path, int]]:
    """An empty folder to fill, and the number it will have. Without `rules`, the old ones stay."""
    make_folder(folder)
    with locked(folder.resolve(), wait=True):
        number = max(version_numbers(folder), default=0) + 1
        draft, version = folder / _DRAFT, folder / f"v{number}"
        shutil.rmtree(draft, ignore_errors=True)
        if is_leftover(version):  # moved first, since half removed it might count
            move(version, draft)
            shutil.rmtree(draft)
        draft.mkdir()
        try:
            yield draft, number
            if rules is not None:
                (draft / _RULES_TO_COME).write_bytes(rules)
            sync_tree(draft)
            move(draft, version)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        if rules is not None:
            move(version / _RULES_TO_COME, folder / RULES)
