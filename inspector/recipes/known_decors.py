"""Name the recipe that a board of the wrong decor does match. Nothing is read until one comes."""

import logging
import time
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from threading import Lock

from inspector.config import Pitch
from inspector.recipes.signatures import SIGNATURE, load_signature, signature_of
from inspector.recipes.storage import load_recipe
from inspector.recipes.version_folders import version_numbers
from inspector.runtime.errors import InputError
from inspector.vision.geometry.surface import Surface
from inspector.vision.recognition import Signature, recognise

log = logging.getLogger(__name__)

_OLD_RECIPES_S = 0.3  # for each board: those with no signature must be loaded whole, one by one
_UNREADABLE = InputError, OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile


class KnownDecors:
    def __init__(self, folders: Callable[[], Mapping[str, Path]], pitch: Pitch) -> None:
        """`folders` lists the recipes by name, and is asked afresh for each board."""
        self._folders, self._pitch, self._lock = folders, pitch, Lock()
        self._signatures: dict[Path, Signature | None] = {}

    def matching(self, surface: Surface) -> str | None:
        """The board is rejected whatever happens here, so a failure only costs the name."""
        try:
            with self._lock:
                known = self._known()
            return recognise(surface, known)
        except _UNREADABLE as error:
            log.warning("the board's decor could not be looked up: %s", error)
            return None

    def _known(self) -> dict[str, Signature]:
        newest = {
            name: folder / f"v{numbers[-1]}"
            for name, folder in self._folders().items()
            if (numbers := version_numbers(folder))
        }
        read = {at: self._signatures[at] for at in newest.values() if at in self._signatures}
        unread = [version for version in newest.values() if version not in read]
        read |= {each: self._read(each) for each in unread if (each / SIGNATURE).exists()}
        until_s = time.monotonic() + _OLD_RECIPES_S
        for version in unread:
            if version not in read and time.monotonic() < until_s:
                read[version] = self._read(version)
        self._signatures = read
        return {name: found for name, version in newest.items() if (found := read.get(version))}

    def _read(self, version: Path) -> Signature | None:
        try:
            if (version / SIGNATURE).exists():
                pitch, signature = load_signature(version)
            else:
                model = load_recipe(version.parent).model
                pitch, signature = model.pitch, signature_of(model)
        except _UNREADABLE as error:
            log.warning("%s cannot be recognised: %s", version.parent, error)
            return None
        return signature if pitch.is_like(self._pitch) else None
