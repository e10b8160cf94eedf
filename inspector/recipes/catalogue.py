"""The recipes that a line knows, by name, decor code or PLC number. Nothing here loads one."""

import codecs
import hashlib
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from inspector.config import Settings
from inspector.recipes.storage import split_version
from inspector.recipes.version_folders import RULES, version_numbers
from inspector.runtime.errors import InputError
from inspector.runtime.images import printable
from inspector.vision.recipe import UNTAUGHT

CODES = "codes.txt"
_MOST_CODES_BYTES = 100_000
_NAME = re.compile(r"\w[\w .-]{0,59}")


class Found(NamedTuple):
    folder: Path  # where the recipe is, or would go; with `@N` if the settings pin a version
    number: int  # by which a PLC knows it, or 0
    is_new: bool  # it lies in the recipes' folder, and nothing has been taught there

    @property
    def name(self) -> str:
        return _name_of(split_version(self.folder)[0])


def recipes_folder(settings: Settings) -> Path:
    named = settings.line.recipes or settings.console.recipes
    return Path(named or Path(settings.records.folder, "recipes"))


def _named(settings: Settings) -> list[Path]:
    return list(map(Path, settings.named_recipes))


def _name_of(folder: Path) -> str:
    return printable(Path(folder.resolve().name))


def catalogue(settings: Settings) -> dict[str, Path]:
    """Those that the settings name, and those in the recipes' folder."""
    named = [split_version(folder)[0] for folder in _named(settings)]
    return dict(
        sorted((recipes_in(recipes_folder(settings)) | {_name_of(f): f for f in named}).items())
    )


def recipes_in(parent: Path) -> dict[str, Path]:
    folders = parent.glob("[!.]*/")
    return {
        _name_of(each): each for each in folders if any(each.glob(RULES)) or version_numbers(each)
    }


def decor_codes(folder: Path) -> list[str]:
    """The lines of its codes.txt, however an editor or a spreadsheet has saved them."""
    try:
        with (folder / CODES).open("rb") as file:
            raw = file.read(_MOST_CODES_BYTES + 1)
    except FileNotFoundError, NotADirectoryError:
        return []
    except OSError as error:
        raise InputError(f"{folder / CODES}: {error.strerror}. Check its permissions.") from error
    if len(raw) > _MOST_CODES_BYTES:
        raise InputError(f"{folder / CODES} is over the limit of 100 kB. Is it the right file?")
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = raw.decode("cp1252", "replace")
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def find(settings: Settings, asked: str | int | Path) -> Found:
    """The recipe with this name or decor code, with this PLC number, or in this folder.

    Raises InputError if it could be any of several.
    """
    numbered = {int(number): Path(folder) for number, folder in settings.recipes.items()}
    if isinstance(asked, Path):
        folder = asked
    elif isinstance(asked, int) and asked in numbered:
        folder = numbered[asked]
    else:
        folder = _look_up(settings, asked)
        folder = next((p for p in _named(settings) if split_version(p)[0] == folder), folder)
    plain = split_version(folder)[0]
    is_new = folder == plain and plain.parent == recipes_folder(settings)
    number = asked if isinstance(asked, int) else _number_of(folder, numbered)
    return Found(folder, number, is_new and not version_numbers(plain))


def _look_up(settings: Settings, asked: str | int) -> Path:
    """An exact name first; then names in any case; then decor codes."""
    known, text = catalogue(settings), str(asked)
    if text in known:
        return known[text]

    def fits(label: str) -> bool:
        return _number(label) == asked if isinstance(asked, int) else _key(label) == _key(text)

    ways: tuple[Callable[[str], list[str]], ...] = lambda n: [n], lambda n: decor_codes(known[n])
    for labels in ways:
        names = [name for name in known if any(map(fits, labels(name)))]
        if names[1:]:
            raise InputError(
                f"decor {text} fits the recipes {' and '.join(names)}. Leave it in the name or "
                f"the {CODES} of only one."
            )
        if names:
            return known[names[0]]
    return recipes_folder(settings) / name_for(text)


def _key(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold()


def _number(label: str) -> int:
    return int(label) if re.fullmatch("[0-9]{1,9}", label) and int(label) < 2**16 else 0


def _number_of(folder: Path, numbered: dict[int, Path]) -> int:
    if listed := [number for number, each in numbered.items() if each == folder]:
        return listed[0]
    plain = split_version(folder)[0]
    try:
        labels = [plain.name, *decor_codes(plain)]
    except InputError:  # the recipe itself is sound
        labels = [plain.name]
    return next((each for each in map(_number, labels) if each and each not in numbered), 0)


def name_for(code: str) -> str:
    """The code itself, if it can name a folder. Otherwise a safe name that no other code has."""
    if _NAME.fullmatch(code) and _key(code) != UNTAUGHT and not code.endswith("."):
        return code
    readable = "-".join(re.findall("[a-z0-9]+", _key(code)))[:40].upper() or "decor"
    return f"{readable}-{hashlib.sha256(_key(code).encode()).hexdigest()[:8]}"


def folder_for(settings: Settings, name: str) -> Path:
    """Where the recipe of this name is, or would go."""
    if known := catalogue(settings).get(name):
        return known
    if not _NAME.fullmatch(name) or name == UNTAUGHT:
        raise InputError(
            f"{name!r} cannot name a recipe. Use up to 60 letters, digits, spaces, dots and dashes."
        )
    return recipes_folder(settings) / name


def check_unpinned(settings: Settings, name: str) -> None:
    """A new version of a pinned recipe would not run, but its rules would."""
    for folder, version in map(split_version, _named(settings)):
        if version and folder == folder_for(settings, name):
            raise InputError(
                f"The settings pin {name} to version {version}. To change or activate it here, "
                f"remove @{version} there and restart."
            )
