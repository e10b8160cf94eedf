"""Which recipe judges which board. Recipes load on a thread of their own."""

import json
import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from inspector.config import Settings
from inspector.recipes.catalogue import catalogue
from inspector.recipes.last_good import LastGood
from inspector.recipes.storage import load_line_recipe, recipe_stamp
from inspector.records.journal.verdicts import Journal
from inspector.runtime.errors import InputError
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe

log = logging.getLogger(__name__)

_LOOK_S = 0.5


@dataclass(frozen=True)
class _Turn:
    from_mm: float
    folder: str
    loading: Future[Inspector]

    @property
    def loaded(self) -> bool:
        return self.loading.done() and self.loading.exception() is None


class Changeover:
    """Belongs to the service's loop."""

    def __init__(self, settings: Settings, inspector: Inspector, journal: Journal) -> None:
        self._settings, self._journal, self._first = settings, journal, inspector
        self._folders = {int(number): folder for number, folder in settings.recipes.items()}
        self._loader = ThreadPoolExecutor(1, "recipes")
        self._reloading: _Turn | None = None
        self._reloaded: Future[Inspector | None] | None = None
        self._look_s = 0.0
        # These belong to the loader's thread.
        self._last_good = LastGood(journal.folder, settings.image.pitch)
        self._stamps: dict[str, tuple[object, ...]] = {}
        self._last_seen: tuple[object, ...] | None = None
        self._bad_edits: dict[str, str] = {}  # by folder, why it does not load as it is now
        if settings.line.recipe:  # again, since it may have been edited while kernels compiled
            inspector = replace(inspector, recipe=self._first_recipe())
        self._good = _Turn(0.0, settings.line.recipe, _given(inspector))
        self._turns = [self._good]
        # The PLC or the console asks only once. That choice stands until the settings name another.
        configured, chosen = json.loads(journal.notes.get("recipe", '["", ""]'))
        if configured == settings.line.recipe != chosen and chosen in self._known():
            self._change(chosen, 0.0)

    def _first_recipe(self) -> Recipe:
        folder = self._settings.line.recipe
        try:
            return self._recipe_or_last_good(folder)
        except InputError as error:
            self._bad_edits[folder] = str(error)
            return self._first.recipe

    def _known(self) -> list[str]:
        return [*self._folders.values(), *map(str, catalogue(self._settings).values())]

    @property
    def inspector(self) -> Inspector:
        """With the latest recipe that loaded."""
        return self._good.loading.result()

    @property
    def number(self) -> int:
        """The PLC's number for that recipe, or 0."""
        same = (
            at for at, folder in self._folders.items() if Path(folder) == Path(self._good.folder)
        )
        return next(same, 0)

    @property
    def problem(self) -> str:
        """Why the recipe that was asked for cannot be used."""
        loading = self._turns[-1].loading
        return str(loading.exception() or "") if loading.done() else ""

    @property
    def reload_problem(self) -> str:
        """Why the active recipe runs as it last loaded, and not as its folder now says."""
        error = self._bad_edits.get(self._good.folder)
        return f"the edited recipe does not load: {error}" if error else ""

    def request(self, number: int, from_mm: float) -> None:
        """For boards whose leading edge comes from this position on. 0 keeps the recipe."""
        if number == 0:
            if self.problem:
                self._turns.append(replace(self._good, from_mm=from_mm))
        elif number not in self._folders:
            unknown: Future[Inspector] = Future()
            message = f"the PLC asks for recipe {number}, which is not in [recipes] of the settings"
            unknown.set_exception(InputError(message))
            self._turns.append(_Turn(from_mm, "", unknown))
        elif self.problem or self._folders[number] != self._turns[-1].folder:
            self._change(self._folders[number], from_mm)

    def activate(self, name: str) -> None:
        """From the next board to be scored."""
        if folder := catalogue(self._settings).get(name):
            self._change(str(folder), self._turns[-1].from_mm)

    def for_board(self, leading_mm: float) -> Future[Inspector]:
        """Call in the order of the boards."""
        while self._turns[1:] and self._turns[1].from_mm <= leading_mm:
            del self._turns[0]
        return self._turns[0].loading

    def tend(self) -> None:
        if (turn := self._turns[-1]).loaded and turn.loading is not self._good.loading:
            self._good = turn
            log.info("recipe %s is active", self.inspector.recipe.name)
            self._journal.note("recipe", json.dumps([self._settings.line.recipe, turn.folder]))
        if self._reloaded and self._reloaded.done():
            self._adopt(self._reloaded)
        elif not self._reloaded and turn.folder and time.monotonic() > self._look_s:
            self._reloading, self._reloaded = turn, self._loader.submit(self._reload, turn.folder)

    def _adopt(self, reloaded: Future[Inspector | None]) -> None:
        self._reloaded, self._look_s = None, time.monotonic() + _LOOK_S
        if self._reloading is not self._turns[-1]:
            return
        if not reloaded.exception() and (inspector := reloaded.result()):
            self._turns[-1] = replace(self._turns[-1], loading=_given(inspector))

    def close(self) -> None:
        self._loader.shutdown(wait=False, cancel_futures=True)

    def _change(self, folder: str, from_mm: float) -> None:
        # On a stopped belt, one change after another: no board will see the earlier ones.
        while self._turns[1:] and self._turns[-1].from_mm >= from_mm:
            self._turns.pop().loading.cancel()
        self._turns.append(_Turn(from_mm, folder, self._loader.submit(self._load, folder)))

    def _reload(self, folder: str) -> Inspector | None:
        """Only once the files have stopped changing: half of a rules file can be a lax whole."""
        stamp, before = recipe_stamp(Path(folder)), self._last_seen
        self._last_seen = stamp
        self._last_good.store()
        if stamp != before or stamp == self._stamps.get(folder):
            return None
        self._stamps[folder] = stamp
        try:
            recipe = load_line_recipe(Path(folder), self._settings.image.pitch)
            inspector = self._warmed_up(recipe)
        except Exception as error:
            self._bad_edits[folder] = str(error) or repr(error)
            return None
        self._last_good.remember(Path(folder), recipe)
        self._bad_edits[folder] = ""
        return inspector

    def _load(self, folder: str) -> Inspector:
        return self._warmed_up(self._recipe_or_last_good(folder))

    def _recipe_or_last_good(self, folder: str) -> Recipe:
        self._stamps[folder] = recipe_stamp(Path(folder))
        recipe, self._bad_edits[folder] = self._last_good.load(Path(folder))
        if not self._bad_edits[folder]:
            self._last_good.remember(Path(folder), recipe)
        return recipe

    def _warmed_up(self, recipe: Recipe) -> Inspector:
        inspector = replace(self._first, recipe=recipe)
        inspector.warm_up()
        return inspector


def _given(inspector: Inspector) -> Future[Inspector]:
    loaded: Future[Inspector] = Future()
    loaded.set_result(inspector)
    return loaded
