"""A board with its defects and its pieces marked, for people."""

import textwrap
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from inspector.protocol.messages import Defect, Face, Piece, Result
from inspector.runtime.arrays import Flags, Floats, Image
from inspector.vision.cutting.yields import CutYield

_LONG_SIDE_PX = 1100
_SLENDEREST = 4.5  # length over width; a more slender board is shown lying, in rows
_PLANK_PX, _MOST_ROWS = 130, 8  # how wide such a board is shown, if that many rows will do
_ABOVE_PX, _BELOW_PX = 42, 28  # room for labels beside each row
_BELT_SHARE = 0.08  # of a plank's width, kept around it
_SAMPLED_ROWS = 200
_PLANK_STEP_GREY, _PLANK_SHARE = 15, 0.1  # a plank's column is this far off the belt, this often
_LINE_PX, _LABEL_PX = 22, 13
_MOST_LABELS = 25  # in a row
_WASTE_SHARE = 0.55  # of its brightness
_BLUE = (0, 90, 255)
_RED, _GREEN, _AMBER, _WHITE = (215, 35, 35), (25, 125, 60), (190, 110, 0), (255, 255, 255)

Colour = tuple[int, int, int]


def annotate(image: Image, result: Result, truth: Flags | None = None, face: Face = "top") -> Image:
    """A small RGB picture in true proportions: the verdict in words above the board, a box around
    each defect of this face, and the pieces to cut, with the waste between them darkened.
    """
    if face == "bottom":
        result = result.model_copy(update={"corners_px": result.bottom_corners_px})
    view = _view(image, result)
    whole = cv2.cvtColor(view.of(image), cv2.COLOR_GRAY2RGB)
    if truth is not None:
        grown = cv2.dilate(view.of(truth * np.uint8(255)), np.ones((5, 5), np.uint8))
        rims, _ = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(whole, rims, -1, _BLUE, 1)
    pieces = [(piece, view.place(corners)) for piece, corners in piece_corners(result)]
    if pieces:
        kept = np.zeros(whole.shape[:2], np.uint8)
        cv2.fillPoly(kept, [corners for _, corners in pieces], (1,))
        whole[kept == 0] = whole[kept == 0] * _WASTE_SHARE
        cv2.polylines(whole, [corners for _, corners in pieces], True, _GREEN, 2)

    rows = _rows(whole, view.lying)
    defects = [defect for defect in result.defects if defect.face == face]
    boxes = [np.sort(view.place(np.reshape(each.box_px, (2, 2))), axis=0) for each in defects]
    for row in rows:
        for low, high in boxes:
            cv2.rectangle(row.picture, row.at(low - 4), row.at(high + 4), _RED, 2)
            row.taken.append((*row.at(low), *row.at(high)))
        for piece, corners in pieces:
            row.label_piece(piece, corners, view.lying)
        own = [pair for pair in zip(defects, boxes, strict=True) if row.holds(pair[1])]
        for defect, box in own[:_MOST_LABELS]:
            row.label_defect(defect, box)
    return _with_banner(np.vstack([row.picture for row in rows]), result)


class _View(NamedTuple):
    """How the image is cropped, scaled and turned. Points are (x, y)."""

    corner_px: Floats
    size_px: Floats
    shown_px: Floats
    lying: bool
    turned: bool  # so that the leading edge is on the left

    def of(self, image: Image) -> Image:
        (x, y), (width, height) = self.corner_px.astype(int), self.size_px.astype(int)
        part, shown = image[y : y + height, x : x + width], self.shown_px.astype(int).tolist()
        small = cv2.resize(part, shown, interpolation=cv2.INTER_AREA)
        return cv2.rotate(small, cv2.ROTATE_90_COUNTERCLOCKWISE) if self.turned else small

    def place(self, points_px: Floats) -> Image:
        x, y = ((points_px - self.corner_px) * self.shown_px / self.size_px).T
        shown = np.c_[y, self.shown_px[0] - x] if self.turned else np.c_[x, y]
        return np.asarray(shown.round(), np.int32)


def _view(image: Image, result: Result) -> _View:
    filled = np.flatnonzero(image[:, ::16].any(axis=1))
    low, high = (
        np.zeros(2),
        np.array([image.shape[1], filled[-1] + 1 if filled.size else len(image)]),
    )
    stretch = np.ones(2)  # of a pixel's sides, with 1 for the shorter
    if result.corners_px and result.width_mm and result.length_mm:
        corners = np.array(result.corners_px)
        sides_px = np.linalg.norm(
            corners[[1, 3]] - corners[0] + corners[2] - corners[[3, 1]], axis=1
        )
        stretch = np.array([result.width_mm, result.length_mm]) / sides_px
        stretch = np.round(stretch / stretch.min(), 2)
        if max(result.width_mm, result.length_mm) > _SLENDEREST * min(
            result.width_mm, result.length_mm
        ):
            belt_px = _BELT_SHARE * (sides_px / 2 * stretch).min() / stretch
            low = np.maximum(corners.min(axis=0) - belt_px, 0).round()
            high = np.minimum(corners.max(axis=0) + belt_px, high).round()
    else:
        low[0], high[0] = _plank_columns(image[: high[1]])
    size_px = np.maximum(high - low, 1)
    true = size_px * stretch
    if lying := bool(true.max() > _SLENDEREST * true.min()):
        rows = min(np.ceil(_PLANK_PX * true.max() / true.min() / _LONG_SIDE_PX), _MOST_ROWS)
        scale = min(rows * _LONG_SIDE_PX / true.max(), max(1, _PLANK_PX / true.min()))
    else:
        shrink = np.ceil(true.max() / _LONG_SIDE_PX)
        scale = 1 / shrink
        if (stretch == 1).all():  # a whole factor is much faster
            size_px = np.maximum(size_px // shrink * shrink, 1)
    shown_px = np.maximum(np.floor(size_px * stretch * scale + 1e-6), 1)
    return _View(low, size_px, shown_px, lying, lying and bool(true[1] > true[0]))


def _plank_columns(image: Image) -> tuple[int, int]:
    """Of a slender board that has no outline, with some belt. For any other, all of them."""
    rows, columns = image.shape
    some = image[:: max(rows // _SAMPLED_ROWS, 1)].astype(np.int16)
    belt = some[:, [0, -1]].max(axis=1, keepdims=True)
    seen = (some > 0) & (belt > 0)  # a lost frame is black
    differs = (seen & (np.abs(some - belt) > _PLANK_STEP_GREY)).sum(axis=0)
    plank = np.flatnonzero(differs > _PLANK_SHARE * seen.sum(axis=0))
    if not plank.size or rows < _SLENDEREST * (width_px := int(plank[-1] + 1 - plank[0])):
        return 0, columns
    belt_px = max(round(2 * _BELT_SHARE * width_px), _LINE_PX)
    return max(plank[0] - belt_px, 0), min(plank[-1] + 1 + belt_px, columns)


def piece_corners(result: Result) -> list[tuple[Piece, Floats]]:
    if not (result.pieces and result.corners_px and result.length_mm):
        return []
    corners = np.array(result.corners_px)
    along = (corners[[3, 2]] - corners[[0, 1]]) / result.length_mm
    return [
        (p, np.vstack([corners[:2] + along * p.from_mm, (corners[:2] + along * p.to_mm)[::-1]]))
        for p in result.pieces
    ]


@dataclass
class _Row:
    picture: Image
    shift: tuple[int, int]  # from the whole picture to this one
    taken: list[tuple[int, ...]] = field(default_factory=list)  # by labels and defects, as boxes

    def at(self, point: Image) -> tuple[int, int]:
        return int(point[0]) + self.shift[0], int(point[1]) + self.shift[1]

    def holds(self, box: Image) -> bool:
        return 0 <= self.at(box.mean(axis=0))[0] < self.picture.shape[1]

    def label_piece(self, piece: Piece, corners: Image, lying: bool) -> None:
        (left, top), (right, bottom) = self.at(corners.min(axis=0)), self.at(corners.max(axis=0))
        begun = "… " if left < 0 else ""  # in an earlier row
        left, room = max(left, 0), min(right, self.picture.shape[1]) - max(left, 0)
        texts = f"{begun}{piece.grade}, {piece.to_mm - piece.from_mm:g} mm", begun + piece.grade
        if text := next((text for text in texts if _width_px(text, _LABEL_PX) <= room), None):
            self._label(text, left, [bottom + 4 if lying else top + 2], _GREEN)

    def label_defect(self, defect: Defect, box: Image) -> None:
        (left, top), (_, bottom) = self.at(box[0]), self.at(box[1])
        size = f"{defect.area_mm2:,.0f} mm²"
        if defect.kind != defect.shape and defect.diameter_mm:  # named, as knots and cracks are
            size = (
                f"Ø {defect.diameter_mm:.0f}"
                if defect.shape != "line"
                else f"{defect.length_mm:.0f}"
            )
            size += " mm"
        tops = [top - 23, bottom + 6, top - 42, bottom + 25, top - 61, bottom + 44]
        if (at := self._label(f"{defect.kind}, {size}", left - 5, tops, _RED)) is not None:
            ends = (top - 4, at + _LABEL_PX + 4) if at < top else (bottom + 4, at)
            cv2.line(self.picture, (left, ends[0]), (left, ends[1]), _RED, 1)

    def _label(self, text: str, left: int, tops: list[int], colour: Colour) -> int | None:
        """Gives the first of these heights where it is whole and covers no defect or label."""
        width, height = _width_px(text, _LABEL_PX), _LABEL_PX + 5
        left = max(0, min(left, self.picture.shape[1] - width))
        for top in tops:
            covers = any(
                left < x1 and x0 < left + width and top < y1 and y0 < top + height
                for x0, y0, x1, y1 in self.taken
            )
            if not covers and 0 <= top <= len(self.picture) - height:
                self.taken.append((left, top, left + width, top + height))
                _write(self.picture, text, left, top, _LABEL_PX, colour)
                return top
        return None


def _rows(whole: Image, lying: bool) -> list[_Row]:
    count = -(-whole.shape[1] // _LONG_SIDE_PX)
    width_px = max(640, -(-whole.shape[1] // count))
    above, below = (_ABOVE_PX, _BELOW_PX) if lying else (0, 0)
    parts = {left: whole[:, left : left + width_px] for left in range(0, whole.shape[1], width_px)}
    return [
        _Row(np.pad(part, ((above, below), (0, width_px - part.shape[1]), (0, 0))), (-left, above))
        for left, part in parts.items()
    ]


def _with_banner(picture: Image, result: Result) -> Image:
    colour = _AMBER if result.fault else _GREEN if result.verdict == "accept" else _RED
    lines = textwrap.wrap(f"{result.verdict.upper()}  {result.reason}", picture.shape[1] // 9)
    if (cut := CutYield.of(result)).boards:
        lines.append(cut.words)
    banner_px = _LINE_PX * len(lines) + 12
    picture = np.pad(picture, ((banner_px, 0), (0, 0), (0, 0)))
    picture[:banner_px] = colour
    for number, line in enumerate(lines):
        _write(picture, line, 4, 6 + _LINE_PX * number, 16, colour)
    return picture


def _width_px(text: str, size_px: int) -> int:
    return cv2.getTextSize((0, 0), text, (0, 0), cv2.FontFace("sans"), size_px)[2] + 8


def _write(picture: Image, text: str, left: int, top: int, size_px: int, colour: Colour) -> None:
    picture[top : top + size_px + 5, left : left + _width_px(text, size_px)] = colour
    cv2.putText(picture, text, (left + 4, top + size_px), _WHITE, cv2.FontFace("sans"), size_px)
