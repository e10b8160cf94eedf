"""The runs on the belt: which boards have which recipe and order, and who may change that."""

import json
import logging
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import ValidationError

from inspector.config import Settings
from inspector.protocol.messages import Face, Learning, Message, Order, OrderSize, time_now
from inspector.protocol.requests import OrderReceipt, PlcReport, SetOrder
from inspector.recipes.catalogue import catalogue
from inspector.records.journal.verdicts import Journal
from inspector.runtime.errors import InputError
from inspector.service.changeover.faces import FaceChoices
from inspector.service.changeover.loading import Asked, RecipeLoader
from inspector.service.learning.learner import Learner
from inspector.service.scoring import for_board
from inspector.vision.pipeline import Inspector

log = logging.getLogger(__name__)

_MOST_RUNS = 16  # between the photo-eye and the cameras; any before those had no board
_ONE_CHANGE_MM = 100  # a PLC's words may be read while only some of them are new
_MOST_AHEAD = 100_000  # boards; further on, an ID is surely the PLC's, or mistyped


class PlcWish(NamedTuple):
    recipe_number: int = 0
    order_number: int = 0
    order_width_mm: int = 0
    order_length_mm: int = 0


class _Remembered(Message):
    """For the next start, in the journal's notes."""

    format: Literal[1] = 1
    order: Order | None = None
    next_order: Order | None = None
    unready_number: int | None = None  # of a PLC's recipe that is still to be loaded or learnt
    plcs: dict[str, PlcWish] = {}  # noqa: RUF012 (pydantic copies it)


@dataclass(eq=False)
class Run:
    """It begins with the first board that is at or beyond both this position and this ID."""

    choice: FaceChoices
    given: Order | None = None
    ordered: FaceChoices | None = None  # that the order named, if another has been asked for since
    from_mm: float = 0.0
    from_board_id: int = 0

    @property
    def order(self) -> Order | None:
        """An order ends when the line is told to run a recipe that is not its decor's."""
        if (ordered := self.ordered) and ordered.settled and self.choice.settled:
            names = {each.found.name if each.found else None for each in (ordered, self.choice)}
            self.given, self.ordered = self.given if len(names) == 1 else None, None
            if self.given and self.given.bottom_decor:  # which only the order knows
                self.choice = ordered
        return self.given

    @property
    def inspectors(self) -> dict[Face, Inspector] | None:
        order, inspectors = self.order, self.choice.inspectors
        return for_board(inspectors, order.size if order else None) if inspectors else None

    def tend(self, watch: bool = False) -> None:
        if self.ordered:
            self.ordered.tend()
        self.choice.tend(watch)


class Changeover:
    """Belongs to the service's loop. What it reports is of the run that was asked for last."""

    def __init__(
        self,
        settings: Settings,
        inspector: Inspector,
        journal: Journal,
        learner: Learner,
        wake: Callable[[], None],
    ) -> None:
        self._settings, self._journal = settings, journal
        self._loader = RecipeLoader(settings, inspector)
        self._parts = self._loader, learner, wake
        self._active = FaceChoices(None, None, *self._parts, self._loader.first(inspector))
        self._runs = [Run(self._active)]
        self._next: Run | None = None  # for a board that is still far off
        self._plcs: dict[str, PlcWish] = {}
        self._promised: list[tuple[Run, int, Future[OrderReceipt]]] = []
        self._noted = _Remembered()
        self._recall()

    @property
    def inspectors(self) -> dict[Face, Inspector]:
        """With the latest recipes that loaded."""
        top = self._active.top.inspector
        assert top
        loaded = self._runs[-1].inspectors or self._active.inspectors
        return loaded or dict.fromkeys(self._settings.faces, top)

    @property
    def inspector(self) -> Inspector:
        return self.inspectors["top"]

    @property
    def _shown(self) -> FaceChoices:
        latest = self._runs[-1].choice
        return latest if latest.new_decor and not latest.problem else self._active

    def name_for(self, face: Face) -> str:
        """Of that recipe, or of the one that is being learnt."""
        choice = self._shown.faces.get(face)
        if choice and choice.new_decor:
            return choice.new_decor.folder.name
        return ((choice and choice.inspector) or self.inspectors[face]).recipe.name

    @property
    def name(self) -> str:
        return self.name_for("top")

    @property
    def number(self) -> int:
        """The PLC's number for it, or 0."""
        return self._shown.found.number if self._shown.found else 0

    @property
    def unreviewed(self) -> bool:
        return any(loaded.unreviewed for loaded in self._shown.loaded)

    @property
    def learning(self) -> Learning | None:
        return self._shown.new_decor.status if self._shown.new_decor else None

    @property
    def order(self) -> Order | None:
        return self._runs[-1].order

    @property
    def next_order(self) -> Order | None:
        return self._next.order if self._next else None

    @property
    def problem(self) -> str:
        """Why the recipe that was asked for cannot be used."""
        return self._runs[-1].choice.problem

    @property
    def reload_problem(self) -> str:
        """Why the active recipe runs as it last loaded, and not as its folder now says."""
        error = next((loaded.bad_edit for loaded in self._shown.loaded if loaded.bad_edit), "")
        return f"the edited recipe does not load: {error}" if error else ""

    @property
    def learning_problem(self) -> str:
        decor = self._shown.new_decor
        trouble = decor.trouble if decor else ""
        return f"decor {decor.code} cannot be learnt yet: {trouble}" if decor and trouble else ""

    def hear_plc(self, report: PlcReport, from_mm: float) -> None:
        """For boards whose leading edge comes from this position on. Only changes count."""
        wish = PlcWish(*(getattr(report, field) for field in PlcWish._fields))
        if wish == (before := self._plcs.get(report.name, PlcWish())):
            return
        self._plcs[report.name], set_by = wish, _plc_name(report.name)
        if 0 < from_mm - self._runs[-1].from_mm < _ONE_CHANGE_MM:
            from_mm = self._runs[-1].from_mm
        unusable = self.problem and self._runs[-1].choice.asked == before.recipe_number
        if wish.recipe_number == 0 and unusable:
            self._add(Run(self._active, from_mm=from_mm))
        elif wish.recipe_number and (
            wish.order_number or wish.recipe_number != before.recipe_number
        ):
            self._switch(wish.recipe_number, from_mm)
        latest = self._runs[-1]
        if wish.order_number:
            order = _plc_order(wish, set_by)
            if not _same(order, latest.order):
                self._add(Run(latest.choice, order, from_mm=from_mm))
        elif latest.order and latest.order.set_by == set_by:
            self._add(Run(latest.choice, from_mm=from_mm))

    def activate(self, name: str) -> None:
        """From the next board to be scored."""
        self._switch(name, self._runs[-1].from_mm)

    def set_order(self, request: SetOrder, unseen_id: int, receipt: Future[OrderReceipt]) -> None:
        """`unseen_id` is that of the next board to reach the cameras. The receipt follows once
        the order's recipe has been looked for.
        """
        try:
            run = self._ordered_run(request, unseen_id)
        except InputError as error:
            receipt.set_exception(error)
            return
        first_id = run.given.from_board_id if run.given else None
        self._promised.append((run, first_id or unseen_id, receipt))
        self.tend(unseen_id)

    def _ordered_run(self, request: SetOrder, unseen_id: int) -> Run:
        latest = self._runs[-1]
        if (new := request.order) is None:
            self._next = Run(latest.choice, from_board_id=unseen_id)
            return self._next
        if new.bottom_decor and "bottom" not in self._settings.faces:
            raise InputError(
                "this line has no station for the underside. Leave bottom_decor out, or set "
                "bottom.distance_mm."
            )
        first_id = unseen_id if new.from_board_id is None else new.from_board_id
        order = Order(
            **new.model_dump(exclude={"from_board_id"}),
            set_by=request.set_by,
            set_at=time_now(),
            from_board_id=first_id,
        )
        if (
            _same(order, latest.order) and not latest.choice.problem
        ):  # its answer may have been lost
            assert latest.order
            if new.from_board_id in (None, latest.order.from_board_id):
                self._next = None if new.from_board_id is None else self._next
                return latest
        if not unseen_id <= first_id <= unseen_id + _MOST_AHEAD:
            raise InputError(
                f"no order can begin with board {first_id}, since the next to reach the cameras is "
                f"{unseen_id}. Name that one or one soon after it, or leave from_board_id out."
            )
        self._next = Run(self._choose(new.decor, new.bottom_decor), order, from_board_id=first_id)
        return self._next

    def for_board(self, leading_mm: float, board_id: int) -> Run:
        """Call in the order of the boards."""
        self._bring_forward(board_id)
        begun = (
            at
            for at, run in enumerate(self._runs)
            if run.from_mm <= leading_mm and run.from_board_id <= board_id
        )
        del self._runs[: max(begun, default=0)]
        run = self._runs[0]
        if run.given and run.given.from_board_id is None:
            run.given = run.given.model_copy(update={"from_board_id": board_id})
        return run

    def tend(self, unseen_id: int) -> None:
        self._bring_forward(unseen_id)
        latest = self._runs[-1]
        for run in (*self._runs, *filter(None, [self._next]), *(p[0] for p in self._promised)):
            run.tend(watch=run is latest or run is self._next)
        if latest.choice.inspectors and latest.choice.found and latest.choice is not self._active:
            self._active = latest.choice
            log.info("recipe %s is active", self.inspector.recipe.name)
            chosen = [self._settings.line.recipe, str(latest.choice.found.folder)]
            self._journal.note("recipe", json.dumps(chosen))
        self._remember()
        for promise in [each for each in self._promised if each[0].choice.settled]:
            self._promised.remove(promise)
            promise[2].set_result(_receipt(*promise[:2]))

    def close(self) -> None:
        self._loader.close()

    def _choose(self, asked: Asked, bottom_decor: str | None = None) -> FaceChoices:
        latest = self._runs[-1].choice
        if (latest.asked, latest.bottom_decor) == (asked, bottom_decor) and not latest.problem:
            return latest
        return FaceChoices(asked, bottom_decor, *self._parts)

    def _switch(self, asked: Asked, from_mm: float) -> None:
        latest, choice = self._runs[-1], self._choose(asked)
        if choice is not latest.choice:
            has_decor = latest.order is not None and latest.order.decor is not None
            ordered = (latest.ordered or latest.choice) if has_decor else None
            self._add(replace(latest, choice=choice, ordered=ordered, from_mm=from_mm))

    def _add(self, run: Run) -> None:
        # On a stopped belt, one change after another: no board will see the earlier ones.
        while self._runs[1:] and (
            self._runs[-1].from_mm >= run.from_mm
            and self._runs[-1].from_board_id >= run.from_board_id
        ):
            self._runs.pop()
        self._runs = [*self._runs, run][-_MOST_RUNS:]

    def _bring_forward(self, board_id: int) -> None:
        if self._next and self._next.from_board_id <= board_id:
            run, self._next = self._next, None
            self._add(run)

    def _remember(self) -> None:
        order, choice = self.order, self._runs[-1].choice
        unready = None if choice.inspectors or choice.problem else choice.asked
        state = _Remembered(
            order=order,
            next_order=self.next_order,
            unready_number=unready if isinstance(unready, int) else None,
            plcs=self._plcs if order else {},
        )
        if state != self._noted:
            self._noted = state
            self._journal.note("order", state.model_dump_json())

    def _recall(self) -> None:
        """What was asked for only once stands: an order always, and a recipe until the settings
        name another.
        """
        with suppress(ValidationError):
            self._noted = _Remembered.model_validate_json(self._journal.notes.get("order", "{}"))
        order, following = self._noted.order, self._noted.next_order
        configured, chosen = json.loads(self._journal.notes.get("recipe", '["", ""]'))
        choice = self._active
        # A PLC that still shows what it showed during the order asks for nothing new.
        self._plcs = dict(self._noted.plcs)
        if order and order.decor:
            by_plc = order.set_by in map(_plc_name, self._plcs) and order.decor.isdecimal()
            choice = self._choose(int(order.decor) if by_plc else order.decor, order.bottom_decor)
        elif self._noted.unready_number:
            choice = self._choose(self._noted.unready_number)
        elif configured == self._settings.line.recipe != chosen:
            known = *self._settings.recipes.values(), *map(str, catalogue(self._settings).values())
            choice = self._choose(Path(chosen)) if chosen in known else choice
        self._runs = [Run(choice, order)]
        if following and following.decor:
            choice = self._choose(following.decor, following.bottom_decor)
            self._next = Run(choice, following, from_board_id=following.from_board_id or 0)


def _plc_name(adapter: str) -> str:
    return f"PLC {adapter}"


def _plc_order(wish: PlcWish, set_by: str) -> Order:
    sides = {"width_mm": wish.order_width_mm or None, "length_mm": wish.order_length_mm or None}
    return Order(
        number=str(wish.order_number),
        decor=str(wish.recipe_number) if wish.recipe_number else None,
        size=OrderSize(**sides) if any(sides.values()) else None,
        set_by=set_by,
        set_at=time_now(),
    )


def _same(order: Order, other: Order | None) -> bool:
    return other is not None and all(
        getattr(order, field) == getattr(other, field)
        for field in ("number", "decor", "bottom_decor", "size")
    )


def _receipt(run: Run, from_board_id: int) -> OrderReceipt:
    faces, problem = run.choice.faces.items(), run.choice.problem
    names = {face: choice.inspector.recipe.name for face, choice in faces if choice.inspector}
    return OrderReceipt(
        from_board_id=from_board_id,
        order=run.given,
        recipe=names.get("top"),
        bottom_recipe=names.get("bottom"),
        learning=not (run.choice.inspectors or problem),
        problem=problem,
    )
