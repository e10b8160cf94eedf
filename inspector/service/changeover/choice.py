"""A recipe that was asked for: found, loaded or learnt, and reloaded when it is edited."""

import time
from collections.abc import Callable
from concurrent.futures import Future

from inspector.recipes.catalogue import Found
from inspector.service.changeover.loading import Asked, Loaded, RecipeLoader
from inspector.service.learning.learner import Learner, NewDecor
from inspector.vision.pipeline import Inspector

_LOOK_S = 0.5
SEARCH_S = 2.0  # for a missing recipe, which means reading the whole folder's names


class Choice:
    """Belongs to the service's loop. Its state changes only in `tend`."""

    def __init__(
        self,
        asked: Asked | None,
        loader: RecipeLoader,
        learner: Learner,
        wake: Callable[[], None],
        loaded: Loaded | None = None,
    ) -> None:
        self.asked, self._loader, self._learner, self._wake = asked, loader, learner, wake
        self.loaded = loaded
        self.found = loaded.found if loaded else None
        self.new_decor: NewDecor | None = None  # while it is being learnt
        self._error = ""
        self._finding: Future[Found] | None = None
        self._loading: Future[Loaded] | None = None
        self._look_s = 0.0
        self._sought_since_taught = False
        if loaded is None:
            self._search()

    @property
    def inspector(self) -> Inspector | None:
        return self.loaded.inspector if self.loaded else None

    @property
    def problem(self) -> str:
        """Why its boards must be rejected."""
        return self._error or (self.new_decor.failure if self.new_decor else "")

    @property
    def settled(self) -> bool:
        """Whether it is known by now if there is such a recipe."""
        return bool(self.loaded or self._error)

    def tend(self, watch: bool = False) -> None:
        """With `watch`, it also follows what happens to the recipe's files."""
        if self._loading and self._loading.done():
            self._adopt(self._loading)
        if self._loading:
            return
        if self.new_decor and self.new_decor.taught and not self._sought_since_taught:
            self._sought_since_taught = True
            self._search()
        elif watch and time.monotonic() > self._look_s:
            if not self.inspector:
                self._search()
            elif self.loaded and self.found:
                self._loading = self._loader.reload(self.loaded)

    def _search(self) -> None:
        assert self.asked is not None
        self._finding = self._loader.find(self.asked)
        self._loading = self._loader.load(self.asked, self._finding)
        self._loading.add_done_callback(lambda _: self._wake())

    def _adopt(self, loading: Future[Loaded]) -> None:
        self._loading = None
        if self._finding and not self._finding.exception():
            self.found = self._finding.result()
        if error := loading.exception():
            self._error = "" if self.inspector else str(error) or repr(error)
        else:
            self.loaded, self._error = loading.result(), ""
            self._follow_learning()
        self._look_s = time.monotonic() + (_LOOK_S if self.inspector else SEARCH_S)

    def _follow_learning(self) -> None:
        assert self.found
        if self.inspector:
            self._learner.has_recipe(self.found.folder)
            self.new_decor = None
        elif self.new_decor is None or self._sought_since_taught:  # or it was deleted at once
            self.new_decor = self._learner.begin(str(self.asked), self.found.folder)
            self._sought_since_taught = False
