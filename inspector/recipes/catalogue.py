"""The recipes that a line knows, by name."""

import re
from pathlib import Path

from inspector.config import Settings
from inspector.recipes.storage import split_version
from inspector.recipes.version_folders import RULES, version_numbers
from inspector.runtime.errors import InputError
from inspector.runtime.images import printable
from inspector.vision.recipe import UNTAUGHT


def _consoles_folder(settings: Settings) -> Path:
    return Path(settings.console.recipes or Path(settings.records.folder, "recipes"))


def catalogue(settings: Settings) -> dict[str, Path]:
    """Those that the settings name, and those in the console's own folder."""
    named = filter(None, (*settings.recipes.values(), settings.line.recipe))
    own = _consoles_folder(settings).glob("[!.]*/")
    folders = [each for each in own if any(each.glob(RULES)) or version_numbers(each)]
    folders += [split_version(Path(folder))[0] for folder in named]
    return dict(sorted({printable(Path(each.resolve().name)): each for each in folders}.items()))


def folder_for(settings: Settings, name: str) -> Path:
    """Where the recipe of this name is, or would go."""
    if known := catalogue(settings).get(name):
        return known
    if not re.fullmatch(r"\w[\w .-]{0,59}", name) or name == UNTAUGHT:
        raise InputError(
            f"{name!r} cannot name a recipe. Use up to 60 letters, digits, spaces, dots and dashes."
        )
    return _consoles_folder(settings) / name


def check_unpinned(settings: Settings, name: str) -> None:
    """A new version of a pinned recipe would not run, but its rules would."""
    for text in filter(None, (*settings.recipes.values(), settings.line.recipe)):
        folder, version = split_version(Path(text))
        if version and folder == folder_for(settings, name):
            raise InputError(
                f"The settings pin {name} to version {version}. To change or activate it here, "
                f"remove @{version} there and restart."
            )
