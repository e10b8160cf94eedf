"""Figures on full boards of endless paper, taught on three."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator, default_rng

from inspector.config import Pitch, Settings
from inspector.runtime.arrays import Image
from inspector.runtime.workers import Workers
from inspector.simulation.boards.defects import Stamp, scratch_of, spot_of
from inspector.simulation.boards.maker import Board, make_board
from inspector.simulation.rig.offline import OfflineRig
from inspector.teaching.good_boards import Teaching, teach
from inspector.teaching.samples import Sample
from inspector.teaching.screening import TooFewBoards
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe
from tools.designs import timber_design
from tools.real_quality import row

WORKERS, MM_PER_PX = Workers(), Pitch().across
_SIZES_MM = (
    (1830, 2500),
    (1830, 2500),
    (1220, 2440),
    (1830, 1400),
    (1300, 4100),
)  # the first is taught
_SPOT = partial(spot_of, 2, 45, MM_PER_PX)
_HAIRLINE = partial(scratch_of, 20, 1, 45, MM_PER_PX)
_SEED = 2028


def paper_figures(data: Path, rig: str, clean: int) -> None:
    def timber(rows: int, seed: int) -> Image:
        return timber_design(data / "wood_vsb_labelled/images", (rows, 3600), _SEED + seed)

    settings = Settings().changed(simulation={"rig": rig})
    others = clean // 5
    row("Design", "Taught on", "Clean", "over 1", "rejected", "2 mm² spots", "Hairlines", "Others")
    for name, design, repeat_mm, boards in (
        ("real timber", timber(2461, 0), 1304.6, clean),
        ("real timber, repeat of 3,137 mm", timber(5920, 1), 3137.4, others),
        ("oak-7", None, 0.0, others),
        ("rustic-7", None, 0.0, others),
    ):
        paper = Roll(
            OfflineRig(settings.changed(simulation={"repeat_mm": repeat_mm})), name, design
        )
        teaching = paper.taught()
        inspector = Inspector(recipe=Recipe(name, teaching.model))
        results = WORKERS.map(partial(paper.judged, inspector), range(100, 100 + boards))
        found = [
            np.concatenate(WORKERS.map(partial(paper.found, inspector, make), range(10)))
            for make in (_SPOT, _HAIRLINE)
        ]
        foreign = [Roll(paper.rig, "oak-8", each) for each in (None, timber(2461, 2))]
        wrong = [
            inspector.inspect(each.board(seed)[1]).result.cause
            for each in foreign
            for seed in range(5)
        ]
        row(
            name,
            teaching.boards,
            boards,
            sum(flagged for flagged, _ in results),
            sum(rejected for _, rejected in results),
            *(f"{each.mean():.1%}" for each in found),
            f"{wrong.count('wrong_decor')} of {len(wrong)} wrong_decor",
        )


class Roll:
    """One design, on boards of each size in turn."""

    def __init__(self, rig: OfflineRig, decor: str, design: Image | None) -> None:
        self.rig, self._decor, self._design = rig, decor, design

    def board(
        self, number: int, make: Callable[[Generator], Stamp] | None = None, size: int | None = None
    ) -> tuple[Board, Image]:
        random, settings = default_rng([_SEED, number, make is not None]), self.rig.settings
        width_mm, length_mm = _SIZES_MM[number % len(_SIZES_MM) if size is None else size]
        repeat_mm = settings.simulation.repeat_mm or 1277.3
        sized = {"board_width_mm": width_mm, "board_length_mm": length_mm, "repeat_mm": repeat_mm}
        orders = [("", "", make(random)) for _ in range(20)] if make else []
        board = make_board(
            settings.changed(simulation=sized), self._decor, orders, random, self._design
        )
        return board, self.rig.image_of(board.stretch, random)

    def taught(self, boards: int = 3) -> Teaching:
        images = [self.board(1000_000 + at, size=0)[1] for at in range(boards)]
        samples = [Sample(str(at), each.copy) for at, each in enumerate(images)]
        try:
            return teach(samples, Pitch(), workers=WORKERS)
        except TooFewBoards as error:
            return self.taught(error.needed)

    def judged(self, inspector: Inspector, number: int) -> tuple[bool, bool]:
        result = inspector.inspect(self.board(number)[1]).result
        return result.score > 1, result.verdict == "reject"

    def found(
        self, inspector: Inspector, make: Callable[[Generator], Stamp], number: int
    ) -> list[bool]:
        board, image = self.board(number, make)
        defects = inspector.inspect(image).result.defects
        boxes = [each.box_px for each in defects if each.kind != "wrong_decor"]
        return [any(map(laid.touches, boxes)) for laid in board.defects]
