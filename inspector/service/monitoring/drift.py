"""Slow changes of light and focus, noticed before they cost boards."""

import json
from collections import deque

import numpy as np

from inspector.acquisition.basler.limits import blur_px
from inspector.config import DEFAULT_BELT_GREY, Settings
from inspector.protocol.messages import AlarmName, Face
from inspector.records.journal.verdicts import Journal
from inspector.runtime.arrays import Floats, Image
from inspector.vision.geometry.belt import border_greys
from inspector.vision.geometry.surround import filled_rows

_BOARDS = 5  # their median decides, so that one odd board does not
_TONE_SHARE = 0.6  # of the difference that rejects
_BELT_SHARE = 0.12
_SHARPNESS_SHARE = 0.88
_EDGE_ROWS = 40  # a skewed leading edge lies within these
_FLANK_ROWS = 6
_LEAST_STEP_GREY, _ROLLER_STEP_GREY = 25, 30


def edge_sharpness(band: Image, margin_px: int) -> float:
    """How much of the step from belt to board lies within two rows: 1 in perfect focus, whatever
    the decor. NaN if this band shows too little of the leading edge.
    """
    top = band[margin_px - 2 * _FLANK_ROWS : margin_px + _EDGE_ROWS, : band.shape[1] // 4 * 4]
    grey = top.reshape(len(top), -1, 4).mean(axis=2, dtype=np.float32)
    rises = np.abs(grey[2:] - grey[:-2])
    inner = rises[_FLANK_ROWS:-_FLANK_ROWS]
    rows, columns = inner.argmax(axis=0) + _FLANK_ROWS + 1, np.arange(grey.shape[1])
    step = np.abs(grey[rows + _FLANK_ROWS, columns] - grey[rows - _FLANK_ROWS, columns])
    clear = step > _LEAST_STEP_GREY
    if clear.mean() < 0.25:
        return float("nan")
    return float(np.median(inner.max(axis=0)[clear] / step[clear]))


class Drift:
    def __init__(self, settings: Settings, journal: Journal, face: Face = "top") -> None:
        self._note = "sharpness" if face == "top" else f"{face} sharpness"
        self._settings, self._journal = settings, journal
        self._bands = [settings.cameras.band(at) for at in range(settings.cameras.count)]
        self._recipe, self._rollers = "", False
        self._first_greys: Floats | None = None
        self._tones: deque[float] = deque(maxlen=_BOARDS)
        self._belts: deque[list[float]] = deque(maxlen=_BOARDS)
        self._sharpness: list[deque[float]] = [deque(maxlen=_BOARDS) for _ in self._bands]
        # Kept across restarts, or a drift over weeks would never show.
        self._best: dict[str, list[float]] = json.loads(journal.notes.get(self._note, "{}"))

    def add(self, image: Image, recipe: str, tone_share: float) -> dict[AlarmName, str]:
        """Take a board that was wholly inspected. Returns each alarm's message, or an empty one."""
        margin_px = self._settings.image.margin_px
        if recipe != self._recipe:  # another product has other edges
            self._recipe = recipe
            for recent in self._tones, *self._sharpness:
                recent.clear()
        self._tones.append(tone_share)
        beside = np.minimum(*border_greys(image[: filled_rows(image)]))
        low, high = np.quantile(beside, (0.1, 0.9))
        self._rollers = bool(high - low > _ROLLER_STEP_GREY)
        if self._rollers:  # they lie elsewhere before each board
            self._belts.append([float(high)] * len(self._bands))
        else:
            self._belts.append([float(image[: margin_px // 2, at].mean()) for at in self._bands])
        varies_at_the_edge = np.ptp(beside[margin_px - 2 * _FLANK_ROWS : margin_px + _EDGE_ROWS])
        for band, recent in zip(self._bands, self._sharpness, strict=True):
            if varies_at_the_edge > _ROLLER_STEP_GREY:
                break
            if not np.isnan(sharpness := edge_sharpness(image[:, band], margin_px)):
                recent.append(sharpness)
        if len(self._tones) < _BOARDS:
            return {}
        return {"light": self._light(), "focus": self._focus(recipe)}

    def _light(self) -> str:
        if (tone_share := float(np.median(self._tones))) > _TONE_SHARE:
            return f"the boards' tone is {tone_share:.0%} of the way from the recipe's to a reject"
        belt, greys = self._settings.belt, np.median(self._belts, axis=0)
        if self._first_greys is None:
            self._first_greys = greys
        # With the default, any other belt is held to the grey that it had at the start.
        is_set = belt.grey != DEFAULT_BELT_GREY or bool(self._first_greys.max() <= 2 * belt.grey)
        is_set = is_set and not self._rollers
        usual = np.full(len(greys), belt.grey) if is_set else self._first_greys
        camera = int(np.abs(greys - usual).argmax())
        if abs(greys[camera] - usual[camera]) > max(_BELT_SHARE * usual[camera], 1.5):
            return (
                f"camera {camera + 1} from the left sees the belt at grey {greys[camera]:.1f}, "
                f"but {'belt.grey is' if is_set else 'at the start it was'} {usual[camera]:.0f}"
            )
        return ""

    def _focus(self, recipe: str) -> str:
        settings = self._settings
        setup = f"{recipe} {blur_px(settings):g} {len(self._bands)}"
        now = [round(float(np.median(r)), 2) if len(r) == _BOARDS else 0.0 for r in self._sharpness]
        best = [max(pair) for pair in zip(now, self._best.get(setup, now), strict=True)]
        if best != self._best.get(setup):
            self._best = dict([*self._best.items()][-99:]) | {setup: best}
            self._journal.note(self._note, json.dumps(self._best))
        for camera, (sharpness, most) in enumerate(zip(now, best, strict=True), 1):
            if 0 < sharpness < _SHARPNESS_SHARE * most:
                return f"camera {camera} from the left is {1 - sharpness / most:.0%} less sharp"
        return ""
