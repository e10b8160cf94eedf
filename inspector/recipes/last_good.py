"""The version and rules with which a line last loaded each recipe, to run on after a bad edit.

They are kept among the line's records, because a recipe's folder may be read-only to the service.
"""

import hashlib
import json
import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from inspector.config import Pitch
from inspector.protocol.messages import Message
from inspector.recipes.storage import load_line_recipe, split_version, taught_facts
from inspector.recipes.version_folders import RULES, version_numbers
from inspector.runtime.errors import InputError
from inspector.runtime.files import write_whole
from inspector.runtime.typed_toml import read_toml
from inspector.vision.grading.rules import Rules
from inspector.vision.recipe import Recipe

log = logging.getLogger(__name__)


class _Loaded(Message):
    format: Literal[1] = 1
    recipe: str
    version: int
    taught_at: str  # tells the version from that of another recipe, taught later in its place
    rules: dict[str, Any]


class LastGood:
    """Belongs to one thread."""

    def __init__(self, records: Path, pitch: Pitch) -> None:
        self._records, self._pitch = records, pitch
        self._known: dict[Path, _Loaded] = {}
        self._unstored: set[Path] = set()

    def load(self, path: Path) -> tuple[Recipe, str]:
        """The recipe as it is now; or as it last loaded, with the reason. Raises if neither."""
        try:
            return load_line_recipe(path, self._pitch), ""
        except InputError as error:
            with suppress(InputError, OSError, ValueError):
                return self._as_it_was(path), str(error)
            raise

    def remember(self, path: Path, recipe: Recipe) -> None:
        """Call with each recipe that loads as it is."""
        version = int(recipe.name.rpartition("@")[2])
        taught_at, _ = taught_facts(split_version(path)[0] / f"v{version}")
        rules = recipe.rules.model_dump(mode="json", by_alias=True, exclude_unset=True)
        file = self._file(path)
        self._known[file] = _Loaded(
            recipe=recipe.name, version=version, taught_at=taught_at, rules=rules
        )
        self._unstored.add(file)
        self.store()
        if file in self._unstored:
            log.warning("cannot write %s yet. Check the disk and its permissions.", file)

    def store(self) -> None:
        """Write what the disk lacks. Call now and then: it may have been full, or emptied."""
        for file, loaded in self._known.items():
            with suppress(OSError):
                if file in self._unstored or not file.exists():
                    write_whole(file, loaded.model_dump_json(indent=1).encode())
                    self._unstored.discard(file)

    def _file(self, path: Path) -> Path:
        name = os.fsencode(split_version(path)[0].resolve().name)  # a line's recipes differ in it
        return self._records / "last-good-rules" / f"{hashlib.sha256(name).hexdigest()[:16]}.json"

    def _as_it_was(self, path: Path) -> Recipe:
        (folder, pinned), file = split_version(path), self._file(path)
        last = self._known.get(file) or _Loaded.read(file)
        self._known[file] = last
        if taught_facts(folder / f"v{last.version}")[0] != last.taught_at:
            raise InputError(f"{folder} is no longer the recipe that this line ran.")
        newest = max(version_numbers(folder))
        if newest > last.version:  # the console has saved later rules with it
            with suppress(InputError):
                saved = read_toml(folder / f"v{newest}" / RULES, Rules)
                return self._version(folder, pinned or newest, saved)
        rules = Rules.model_validate_json(json.dumps(last.rules))
        return self._version(folder, pinned or last.version, rules)

    def _version(self, folder: Path, version: int, rules: Rules) -> Recipe:
        return load_line_recipe(Path(f"{folder}@{version}"), self._pitch, rules)
