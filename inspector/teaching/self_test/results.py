"""What the self-test found, and the same in a plant's words."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Self

from inspector.teaching.self_test.probes import Probe, Responses, Shape
from inspector.vision.detectors.detector import BRIGHT, DARK
from inspector.vision.thresholds.taught import Norms

_FOUND_SHARE, _PASSING_SHARE = 0.8, 0.85
# The cheap detectors suffice if they find these: a shape, which of its sizes, and a contrast.
_ENOUGH = ("spot", 0, 40), ("spot", 1, 20), ("scratch", 1, 20), ("rough patch", 0, 40)
_SHADES = {DARK: "dark ", BRIGHT: "bright ", 0: ""}
_PLURALS = {
    "spot": "spots",
    "scratch": "scratches",
    "crack": "cracks",
    "rough patch": "rough patches",
}


class Tally(NamedTuple):
    probe: Probe
    drawn: int
    found: int


@dataclass(frozen=True)
class SelfTest:
    tallies: tuple[Tally, ...]

    @classmethod
    def of(cls, responses: Responses, norms: Norms) -> Self:
        found = defaultdict(list)
        for probe, peaks in responses:
            found[probe].append(norms.sigmas(peaks) > norms.threshold)
        return cls(tuple(Tally(probe, len(each), sum(each)) for probe, each in found.items()))

    @property
    def blind(self) -> bool:
        return any(
            2 * found < drawn for probe, drawn, found in self.tallies if probe.shape == "hole"
        )

    @property
    def passed(self) -> bool:
        """It sees about as well as on a plain or printed panel."""
        wanted = {(shape, self._sizes(shape)[at], contrast) for shape, at, contrast in _ENOUGH}
        shares = [
            found / drawn
            for (shape, sign, size, contrast), drawn, found in self.tallies
            if sign != BRIGHT and (shape, size, contrast) in wanted  # white has no room for bright
        ]
        return not self.blind and sum(shares) >= _PASSING_SHARE * len(shares)

    def sentences(self) -> list[str]:
        """Contrasts are in grey levels."""
        lines = ["Self-test, with defects drawn on good boards that it did not learn from:"]
        sorts = dict.fromkeys((probe.shape, probe.sign) for probe, *_ in self.tallies)
        for shape, sign in sorted(sorts, key=lambda sort: sort[1] == BRIGHT):
            if shape in _PLURALS:
                lines.append(f"  {self._sentence(shape, sign)}")
        return lines

    def _sentence(self, shape: Shape, sign: int) -> str:
        things = _SHADES[sign] + _PLURALS[shape]
        unit = "mm" if shape in ("scratch", "crack") else "mm²"
        contrasts = sorted({probe.contrast for probe, *_ in self.tallies if probe.shape == shape})
        smallest: dict[int, float] = {}  # the size that each contrast needs
        for size in self._sizes(shape):
            if enough := [each for each in contrasts if self._finds(shape, sign, size, each)]:
                smallest.setdefault(enough[0], size)
        if not smallest:
            strongest = Probe(shape, sign, size, contrasts[-1])
            _, drawn, found = next(each for each in self.tallies if each.probe == strongest)
            return (
                f"Misses {drawn - found} of {drawn} {things} of {size:g} {unit}, even at a "
                f"contrast of {contrasts[-1]}."
            )
        (contrast, size), *_ = steps = list(smallest.items())
        fainter = f", and from {steps[-1][1]:g} {unit} at {steps[-1][0]}" if steps[1:] else ""
        return f"Finds {things} from {size:g} {unit} at a contrast of {contrast}{fainter}."

    def _sizes(self, shape: str) -> list[float]:
        return sorted({probe.size for probe, *_ in self.tallies if probe.shape == shape})

    def _finds(self, shape: str, sign: int, size: float, contrast: int) -> bool:
        """Most of these, and most of each sort that is larger or stronger."""
        return all(
            found >= _FOUND_SHARE * drawn
            for probe, drawn, found in self.tallies
            if probe.shape == shape and probe.sign == sign
            if probe.size >= size and probe.contrast >= contrast
        )
