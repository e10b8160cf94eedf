"""Seeded boards as the cameras see them: askew on the belt, with their defects and noise."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from inspector.config import DecorName, Settings
from inspector.runtime.arrays import Flags, Floats, Image
from inspector.runtime.errors import InputError
from inspector.simulation.boards import decors, paper
from inspector.simulation.boards.belts import travelling_grey
from inspector.simulation.boards.defects import KINDS, SEVERITIES, Stamp
from inspector.simulation.boards.noise import expose
from inspector.simulation.boards.placing import placed

_WANDER_MM = 12
_SKEW_DEGREES = 0.25
_LIGHT_DRIFT = 0.02
_LEAST_BELT_PX = 16  # beside a board that has wandered and turned as far as it may


@dataclass(frozen=True)
class LaidDefect:
    kind: str
    severity: str
    box_px: tuple[int, int, int, int]
    mask: Flags  # of the box

    def touches(self, box_px: tuple[int, int, int, int]) -> bool:
        x0, y0, x1, y1 = np.maximum(np.subtract(box_px, self.box_px[:2] * 2), 0)
        return bool(self.mask[y0:y1, x0:x1].any())


@dataclass(frozen=True)
class Board:
    stretch: Image  # the belt's whole width, from one margin before the board to one after it
    decor: str
    defects: tuple[LaidDefect, ...] = ()
    source: str | None = None
    to_belt: Floats | None = None  # how a made board lies

    def mask(self) -> Image:
        mask = np.zeros_like(self.stretch)
        for laid in self.defects:
            x0, y0, x1, y1 = laid.box_px
            mask[y0:y1, x0:x1][laid.mask] = 255
        return mask


Order = tuple[str, str, Stamp]  # kind, severity and shape of a defect to put on a board


def largest_board_mm(settings: Settings) -> tuple[float, float]:
    """The width and the length that the cameras can see whole."""
    (rows, columns), pitch = settings.image_shape, settings.image.pitch
    length_mm = 0.98 * (rows - 2 * settings.image.margin_px) * pitch.along
    return (columns - 2 * _LEAST_BELT_PX) * pitch.across, length_mm


def check_fit(settings: Settings) -> None:
    """Refuse simulated boards that the cameras could not see whole."""
    wanted, (widest_mm, longest_mm) = settings.simulation, largest_board_mm(settings)
    for key, size_mm, most_mm, remedy in (
        ("board_width_mm", wanted.board_width_mm, widest_mm, "cameras.count"),
        ("board_length_mm", wanted.board_length_mm, longest_mm, "image.longest_board_mm"),
        *(
            ("other_lengths_mm", mm, longest_mm, "image.longest_board_mm")
            for mm in wanted.other_lengths_mm
        ),
    ):
        if size_mm > most_mm:
            raise InputError(
                f"simulation.{key} = {size_mm:g} does not fit in the board image. "
                f"Use {int(most_mm)} or less, or raise {remedy}."
            )


def bare_belt(settings: Settings, rows: int) -> Image:
    grey = travelling_grey(settings)
    belt = np.full((rows, settings.cameras.strip_width_px), grey, np.uint8)
    if grey and settings.simulation.rig == "perfect":
        expose(belt, np.random.default_rng(rows))
    return belt


def belt_board(settings: Settings, number: int, top: Board | None = None) -> Board:
    """Board `number` of the seeded belt, or the underside of its `top`. Decors and lengths take
    turns; defects come at random.
    """
    wanted = settings.simulation
    lengths_mm = [wanted.board_length_mm, *wanted.other_lengths_mm]
    random = np.random.default_rng([wanted.seed, number])
    orders = []
    if random.random() < wanted.defective_share:
        for _ in range(random.choice([1, 1, 2, 3])):
            kind, severity = str(random.choice(list(KINDS))), str(random.choice(list(SEVERITIES)))
            orders.append(order(kind, severity, settings, random))
    decor = wanted.decors[number % len(wanted.decors)]
    length_mm = lengths_mm[number % len(lengths_mm)]
    return make_board(settings, decor, orders, random, length_mm=length_mm, top=top)


def order(kind: str, severity: str, settings: Settings, random: Generator) -> Order:
    strength = random.uniform(*SEVERITIES[severity])
    return kind, severity, KINDS[kind](strength, settings.image.mm_per_px_across, random)


def make_board(
    settings: Settings,
    decor: DecorName,
    orders: Iterable[Order],
    random: Generator,
    design: Image | None = None,
    length_mm: float | None = None,
    top: Board | None = None,
) -> Board:
    """`design` is one repeat of a print, in place of the decor's own."""
    pitch, wanted = settings.image.pitch, settings.simulation
    size_mm = wanted.board_width_mm, length_mm or wanted.board_length_mm
    size_px = np.round(np.divide(size_mm, pitch))
    to_belt, rows = _from_below(top, size_px) if top else _lay(size_px, settings, random)
    surface = _cut(decor, design, size_px, settings, random)
    belt_grey = travelling_grey(settings)
    to_board = np.asarray(cv2.invertAffineTransform(to_belt), float)
    stretch = placed(surface, to_board, settings.cameras.strip_width_px, rows, belt_grey)
    defects = []
    for kind, severity, stamp in orders:
        mask, row, left = _press(stamp.over_belt(belt_grey), stretch, size_px, to_belt, random)
        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        box = (left + x, row + y, left + x + width, row + y + height)
        if width:
            defects.append(LaidDefect(kind, severity, box, mask[y : y + height, x : x + width]))
    light = 1 + random.uniform(-_LIGHT_DRIFT, _LIGHT_DRIFT)
    if wanted.rig == "perfect":
        open_to_rollers = None if belt_grey else stretch == 0
        expose(stretch, random, light)
        if open_to_rollers is not None:
            stretch[open_to_rollers] = 0
    else:  # its cameras add the noise, frame by frame
        cv2.convertScaleAbs(stretch, stretch, light)
    return Board(stretch, decor, tuple(defects), to_belt=to_belt)


def _lay(size_px: Floats, settings: Settings, random: Generator) -> tuple[Floats, int]:
    """The transform from the board to its stretch of belt, and the stretch's rows."""
    columns, margin_px = settings.cameras.strip_width_px, settings.image.margin_px
    room_px = (columns - size_px[0]) / 2 - _LEAST_BELT_PX
    skew = random.uniform(-1, 1) * min(np.radians(_SKEW_DEGREES), room_px / size_px[1])
    wander_px = random.uniform(-1, 1) * min(_WANDER_MM / settings.image.pitch.across, room_px / 2)
    turn = np.array([[np.cos(skew), -np.sin(skew)], [np.sin(skew), np.cos(skew)]])
    rows = int(np.ceil(np.abs(turn[1]) @ size_px)) + 2 * margin_px + 2  # and the edges' blur
    shift = np.array([columns / 2 + wander_px, rows / 2]) - turn @ size_px / 2
    return np.column_stack([turn, shift]), rows


def _from_below(top: Board, size_px: Floats) -> tuple[Floats, int]:
    """As `_lay`, for the same board in a mirror."""
    assert top.to_belt is not None
    rows, columns = top.stretch.shape
    on_belt = np.array([[-1, 0, columns - 1], [0, 1, 0]])
    on_board = np.array([[-1, 0, size_px[0] - 1], [0, 1, 0], [0, 0, 1]])
    return on_belt @ np.vstack([top.to_belt, (0, 0, 1)]) @ on_board, rows


def _cut(
    decor: DecorName, design: Image | None, size_px: Floats, settings: Settings, random: Generator
) -> Image:
    pitch, wanted = settings.image.pitch, settings.simulation
    if design is not None:
        repeat_mm = wanted.repeat_mm or len(design) * pitch.along
    elif decors.is_printed(decor):
        repeat_mm = wanted.repeat_mm or decors.own_repeat_mm(decor, wanted.board_length_mm)
        if wanted.paper == "in_register" and not wanted.repeat_mm:
            repeat_mm = wanted.board_length_mm + 3 * paper.SPARE_MM
        design = decors.design(decor, wanted.board_width_mm + 2 * paper.SPARE_MM, repeat_mm, pitch)
    else:
        return decors.sheet(decor, (int(size_px[1]), int(size_px[0])), pitch, random)
    return paper.cut_sheet(design, repeat_mm, size_px, wanted, pitch, random)


def _press(
    stamp: Stamp, stretch: Image, size_px: Floats, to_belt: Floats, random: Generator
) -> tuple[Flags, int, int]:
    """Put the stamp somewhere on the board. Return the part of its mask that landed, and where."""
    half_px = np.array(stamp.mask.shape[::-1]) / 2
    clear_px = np.minimum(half_px, size_px / 2)
    middle = random.uniform(clear_px, size_px - clear_px)
    if stamp.place == "edge":
        axis = random.integers(2)
        middle[axis] = size_px[axis] * random.integers(2)
    left, top = np.round(to_belt @ (*middle, 1) - half_px).astype(int).tolist()
    blurred_px = 1 if stamp.place == "edge" else 0  # or a sliver of the old edge would stay
    corners = (
        np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (size_px - 1 + 2 * blurred_px) - blurred_px
    )
    polygon = np.round(corners @ to_belt[:, :2].T + to_belt[:, 2] - (left, top)).astype(np.int32)
    on_board = cv2.fillPoly(np.zeros(stamp.mask.shape, np.uint8), [polygon], (1,)) > 0
    stamp.press(stretch, top, left, on_board)
    return stamp.mask & on_board, top, left
