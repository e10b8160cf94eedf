"""Find and load recipes, on a thread of their own."""

from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from inspector.config import Settings
from inspector.recipes.catalogue import CODES, Found, find, name_for, recipes_folder
from inspector.recipes.last_good import LastGood
from inspector.recipes.reviews import is_unreviewed
from inspector.recipes.storage import load_line_recipe, recipe_stamp, split_version
from inspector.recipes.version_folders import version_numbers
from inspector.runtime.errors import InputError
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe

Asked = str | int | Path  # a name or a decor code, a PLC's number, or a folder


class Loaded(NamedTuple):
    found: Found | None  # None on a line that has no recipe
    inspector: Inspector | None  # None if the decor is to be learnt
    unreviewed: bool = False
    bad_edit: str = ""  # why its folder does not load as it is now
    stamp: tuple[object, ...] = ()  # of the files that were read
    last_seen: tuple[object, ...] | None = None  # and of those that were there at the last look


class RecipeLoader:
    """Does what it is asked in order, and holds no recipe."""

    def __init__(self, settings: Settings, inspector: Inspector) -> None:
        self._settings, self.faces = settings, settings.faces
        self._blank = replace(inspector, recipe=Recipe())
        self._thread = ThreadPoolExecutor(1, "recipes")
        self._last_good = LastGood(Path(settings.records.folder), settings.image.pitch)

    def first(self, inspector: Inspector) -> Loaded:
        """Call before all else. Reads it again: it may have been edited while kernels compiled."""
        if not self._settings.line.recipe:
            return Loaded(None, inspector)
        found = find(self._settings, Path(self._settings.line.recipe))
        try:
            return self._read(found)
        except InputError as error:
            return Loaded(found, inspector, bad_edit=str(error))

    def find(self, asked: Asked) -> Future[Found]:
        return self._thread.submit(find, self._settings, asked)

    def find_bottom(
        self, top: Loaded, decor: str | None, unfinished: Collection[Path]
    ) -> Future[Asked | None]:
        """What to ask for the underside; None if it is like the top. `decor` is what an order
        names for it, and `unfinished` are the folders of recipes that are still being learnt.
        """
        return self._thread.submit(self._find_bottom, top, decor, unfinished)

    def load(self, asked: Asked, finding: Future[Found]) -> Future[Loaded]:
        return self._thread.submit(lambda: self._load(asked, finding.result()))

    def reload(self, loaded: Loaded) -> Future[Loaded]:
        """The same recipe, as its folder has it now."""
        return self._thread.submit(self._reload, loaded)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _find_bottom(
        self, top: Loaded, decor: str | None, unfinished: Collection[Path]
    ) -> Asked | None:
        bottom, found = self._settings.bottom, top.found
        usual = Path(bottom.recipe) if bottom.recipe and not decor else None
        if decor and not self._is_named(found, decor):
            return decor
        if found is None:
            return usual
        numbered = {int(number): Path(folder) for number, folder in bottom.recipes.items()}
        if found.number in numbered and not decor:
            return numbered[found.number]
        own = name_for(f"{found.name}-bottom")
        with suppress(OSError, InputError):
            if version_numbers(recipes_folder(self._settings) / own):
                return own
        # Nobody has said whether a new decor's faces are alike, and each has lamps of its own.
        is_new = top.inspector is None or recipes_folder(self._settings) / own in unfinished
        return usual or (own if is_new else None)

    def _is_named(self, found: Found | None, decor: str) -> bool:
        with suppress(OSError, InputError):  # the bottom's own search will tell of it
            return found is not None and find(self._settings, decor).folder == found.folder
        return False

    def _load(self, asked: Asked, found: Found) -> Loaded:
        if found.is_new and self._settings.line.learn_decors and not isinstance(asked, Path):
            return Loaded(found, None)
        if found.is_new:
            what = f"the PLC's number {asked}" if isinstance(asked, int) else f"decor {asked}"
            raise InputError(
                f"there is no recipe for {what}. Teach one named {found.name} on the console or "
                f"into {found.folder}, or add the code to another recipe's {CODES}: neither needs "
                "a restart. With line.learn_decors = true the line learns new decors by itself."
            )
        loaded = self._read(found)
        assert loaded.inspector
        loaded.inspector.warm_up()
        return loaded

    def _read(self, found: Found) -> Loaded:
        stamp = recipe_stamp(found.folder)
        recipe, bad_edit = self._last_good.load(found.folder)
        if not bad_edit:
            self._last_good.remember(found.folder, recipe)
        inspector = replace(self._blank, recipe=recipe)
        return Loaded(found, inspector, _unreviewed(found), bad_edit, stamp)

    def _reload(self, loaded: Loaded) -> Loaded:
        """Only once the files have stopped changing: half of a rules file can be a lax whole."""
        assert loaded.found
        folder, before = loaded.found.folder, loaded.last_seen
        stamp = recipe_stamp(folder)
        loaded = loaded._replace(last_seen=stamp, unreviewed=_unreviewed(loaded.found))
        self._last_good.store()
        if stamp != before or stamp == loaded.stamp:
            return loaded
        try:
            recipe = load_line_recipe(folder, self._settings.image.pitch)
            (inspector := replace(self._blank, recipe=recipe)).warm_up()
        except Exception as error:
            return loaded._replace(stamp=stamp, bad_edit=str(error) or repr(error))
        self._last_good.remember(folder, recipe)
        return loaded._replace(inspector=inspector, stamp=stamp, bad_edit="")


def _unreviewed(found: Found) -> bool:
    return is_unreviewed(split_version(found.folder)[0])
