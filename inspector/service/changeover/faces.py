"""The recipes that were asked for, one for each face."""

import time
from collections.abc import Callable
from concurrent.futures import Future

from inspector.protocol.messages import Face
from inspector.recipes.catalogue import Found
from inspector.service.changeover.choice import SEARCH_S, Choice
from inspector.service.changeover.loading import Asked, Loaded, RecipeLoader
from inspector.service.learning.learner import Learner, NewDecor
from inspector.vision.pipeline import Inspector


class FaceChoices:
    """Belongs to the service's loop. The bottom's recipe is looked for once the top's is known."""

    def __init__(
        self,
        asked: Asked | None,
        bottom_decor: str | None,
        loader: RecipeLoader,
        learner: Learner,
        wake: Callable[[], None],
        loaded: Loaded | None = None,
    ) -> None:
        self.asked, self.bottom_decor = asked, bottom_decor
        self._loader, self._learner, self._wake = loader, learner, wake
        self.top = Choice(asked, loader, learner, wake, loaded)
        self.faces: dict[Face, Choice] = {"top": self.top}  # the same one twice, if they are alike
        self._looking: Future[Asked | None] | None = None
        self._look_s = 0.0

    @property
    def found(self) -> Found | None:
        return self.top.found

    @property
    def inspectors(self) -> dict[Face, Inspector] | None:
        """None until every face has one."""
        ready = {face: each.inspector for face, each in self.faces.items() if each.inspector}
        return ready if len(ready) == len(self._loader.faces) else None

    @property
    def problem(self) -> str:
        """Why its boards must be rejected."""
        bottom = self.faces.get("bottom", self.top).problem
        return self.top.problem or (bottom and f"for the bottom face, {bottom}")

    @property
    def settled(self) -> bool:
        """Whether it is known by now if there are such recipes."""
        all_known = len(self.faces) == len(self._loader.faces)
        return bool(self.problem) or (all_known and all(c.settled for c in self.faces.values()))

    @property
    def loaded(self) -> list[Loaded]:
        return [each.loaded for each in self.faces.values() if each.loaded]

    @property
    def new_decor(self) -> NewDecor | None:
        """Of those that are being learnt, the one that has furthest to go."""
        decors = filter(None, (each.new_decor for each in self.faces.values()))
        return min(decors, key=lambda decor: decor.status.teaching, default=None)

    def tend(self, watch: bool = False) -> None:
        self.top.tend(watch)
        if "bottom" not in self._loader.faces or not self.top.loaded:
            return
        if self._looking and self._looking.done():
            self._adopt(self._looking.result())
        elif not self._looking and (
            "bottom" not in self.faces or (watch and time.monotonic() > self._look_s)
        ):
            self._looking = self._loader.find_bottom(
                self.top.loaded, self.bottom_decor, self._learner.unfinished
            )
            self._looking.add_done_callback(lambda _: self._wake())
        if (bottom := self.faces.get("bottom", self.top)) is not self.top:
            bottom.tend(watch)

    def _adopt(self, asked: Asked | None) -> None:
        """A recipe that is taught for the underside later on takes over without a changeover."""
        self._looking, self._look_s = None, time.monotonic() + SEARCH_S
        before = self.faces.get("bottom", self.top)
        if asked is None:
            self.faces["bottom"] = self.top
        elif before is self.top or before.asked != asked:
            self.faces["bottom"] = Choice(asked, self._loader, self._learner, self._wake)
