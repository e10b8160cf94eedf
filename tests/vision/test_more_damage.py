"""More damage never earns a better verdict."""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
import pytest

from inspector.simulation.boards.noise import smooth_noise
from inspector.vision.grading.rules import default_rules
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe
from tests.support.helpers import board, on_belt, surface, taught_on

SHAPE = 560, 480
FULL_BOARD_M2 = 1.83 * 2.5


def full_board_rules(shape=SHAPE):
    """The default limits, with a full board's allowance on a board that is quick to judge."""
    times = FULL_BOARD_M2 / (shape[0] * shape[1] * 0.53e-3**2)
    limits = [
        rule.model_copy(
            update={
                key: getattr(rule, key) * times
                for key in ("area_mm2_per_m2", "length_mm_per_m2")
                if getattr(rule, key)
            }
        )
        for rule in default_rules().limit
    ]
    return default_rules().model_copy(update={"limit": limits})


def sound(material, seed):
    if material == "plain":
        return surface(170, SHAPE, seed)
    return board(material, seed).stretch[200 : 200 + SHAPE[0], 200 : 200 + SHAPE[1]].copy()


@cache
def inspector(material, taught):
    recipe = Recipe(rules=full_board_rules())
    if taught:
        lesson = taught_on(on_belt(sound(material, seed)) for seed in range(12))
        recipe = replace(recipe, model=lesson.model)
    return Inspector(recipe=recipe)


def judge(pixels, material="plain", taught=False):
    return inspector(material, taught).inspect(on_belt(pixels)).result


@dataclass(frozen=True)
class Damage:
    kind: str
    x: int
    y: int
    length: int
    width: int
    count: int
    strength: float
    degrees: float

    def worse(self, random):
        """Larger, stronger or more numerous: it holds all that it held."""
        key = random.choice(["length", "width", "count", "strength"])
        most = {"length": 300, "width": 60, "count": 3000, "strength": 0.85}[key]
        now = getattr(self, key)
        grown = now * random.uniform(1.2, 6 if key == "count" else 2.5)
        return replace(self, **{key: min(most, grown if key == "strength" else int(grown) + 1)})

    def draw(self, darkening):
        mask, random = np.zeros(SHAPE, np.uint8), np.random.default_rng(self.x)
        if self.kind == "specks":
            for x, y in random.random((self.count, 2)) * SHAPE[::-1]:
                cv2.circle(mask, (int(x), int(y)), min(self.width, 3), 1, cv2.FILLED)
        elif self.kind == "cluster":
            for x, y in random.integers(0, 70, (min(self.count, 200), 2)):
                mask[self.y + y :, self.x + x :][: self.width + 1, : self.width + 1] = 1
        elif self.kind == "arc":
            sweep = self.length * 2
            cv2.ellipse(mask, (self.x, self.y), (30, 30), self.degrees, 0, sweep, 1, self.width)
        elif self.kind == "chips":
            for at in range(min(self.count, 12)):
                darkening[30 + 44 * at :][: self.length + 4, : self.width + 5] = 0.895
        else:
            y, x = np.indices(SHAPE) - np.array([self.y, self.x])[:, None, None]
            cos, sin = np.cos(np.radians(self.degrees)), np.sin(np.radians(self.degrees))
            along, across = np.abs(x * cos + y * sin + 0.25), np.abs(y * cos - x * sin + 0.25)
            mask[(along <= self.length / 2) & (across <= self.width / 2)] = 1
        np.maximum(darkening, self.strength * mask, out=darkening)


def some_damage(random):
    return Damage(
        random.choice(["bar", "bar", "bar", "arc", "cluster", "specks", "chips"]),
        *random.integers(60, 400, 2).tolist(),
        int(np.exp(random.uniform(1, 4.5))),
        int(random.integers(1, 4)),
        int(random.integers(1, 4)),
        random.uniform(0.15, 0.7),
        random.choice([0, 90, random.uniform(0, 180)]),
    )


def verdicts_as_damage_grows(material, taught, seed, steps=9):
    random, clean = np.random.default_rng(seed), sound(material, 100 + seed)
    damages = [some_damage(random)]
    for _ in range(steps):
        darkening = np.zeros(SHAPE)
        for damage in damages:
            damage.draw(darkening)
        pixels = np.round(clean * (1 - darkening)).astype(np.uint8)
        yield judge(pixels, material, taught), list(damages), pixels
        if random.random() < 0.2:
            damages.append(some_damage(random))
        else:
            at = random.integers(len(damages))
            damages[at] = damages[at].worse(random)


@pytest.mark.parametrize("taught", [False, True])
@pytest.mark.parametrize("material", ["plain", "timber"])
def test_growing_or_adding_damage_never_turns_a_reject_into_an_accept(material, taught):
    changes = 0
    for seed in range(20):
        steps = list(verdicts_as_damage_grows(material, taught, seed))
        verdicts = [result.verdict for result, *_ in steps]
        # Untaught limits follow the board's own grain, so a finding at the limit may come and go.
        sure = 1.25 if (material, taught) == ("timber", False) else 0
        for at, (result, damages, _) in enumerate(steps):
            if result.verdict == "reject" and result.score > sure:
                assert "accept" not in verdicts[at:], (seed, damages, result.reason)
        changes += verdicts[0] != verdicts[-1]
    assert changes >= 5


def drawn(draw):
    pixels = sound("plain", 50)
    draw(pixels)
    return pixels


def cluster(pixels):
    for y, x in np.ndindex(12, 12):
        pixels[200 + 9 * y :, 200 + 9 * x :][:2, :2] = 60


@pytest.mark.parametrize("taught", [False, True])
@pytest.mark.parametrize(
    ("draw", "verdict"),
    [
        (lambda p: cv2.line(p, (100, 100), (250, 140), 60), "accept"),
        (lambda p: cv2.rectangle(p, (100, 100), (101, 250), 60, cv2.FILLED), "accept"),
        (lambda p: cv2.rectangle(p, (100, 100), (104, 104), 60, cv2.FILLED), "accept"),
        (lambda p: cv2.rectangle(p, (100, 100), (107, 107), 60, cv2.FILLED), "reject"),
        (lambda p: cv2.rectangle(p, (100, 100), (118, 265), 20, cv2.FILLED), "reject"),
        (lambda p: cv2.line(cv2.circle(p, (99, 99), 4, 60, -1), (99, 99), (240, 99), 60), "reject"),
        (lambda p: cv2.circle(p, (240, 240), 75, 60), "reject"),
        (lambda p: cv2.circle(p, (240, 240), 20, 60), "reject"),
        (lambda p: cv2.ellipse(p, (240, 240), (70, 70), 0, 0, 200, 60), "reject"),
        (cluster, "reject"),
        (lambda p: [cv2.circle(p, (100 + 12 * at, 99), 1, 60, -1) for at in range(12)], "reject"),
        (lambda p: cv2.circle(cv2.circle(p, (99, 99), 4, 140, -1), (99, 99), 2, 20, -1), "reject"),
    ],
)
def test_a_line_counts_its_path_and_the_spots_that_it_holds(draw, verdict, taught):
    result = judge(drawn(draw), taught=taught)
    assert (result.verdict, len(result.defects)) == (verdict, 1), result.reason


@pytest.mark.parametrize("degrees", [0, 20, 45, 90])
@pytest.mark.parametrize("blur_px", [0.7, 1.0])
def test_a_hairline_that_the_optics_widen_is_still_within_its_allowance(blur_px, degrees):
    pixels = np.pad(np.full(SHAPE, 170, np.uint8), 40, constant_values=18)
    end = 200 + np.round(110 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]))
    cv2.line(pixels, (200, 200), end.astype(int), 80, lineType=cv2.LINE_AA)
    image = surface(cv2.GaussianBlur(pixels.astype("f4"), None, blur_px), pixels.shape)
    assert inspector("plain", False).inspect(image).result.grade == "B"


def test_growth_rings_are_no_crowd_of_defects():
    wander = smooth_noise((900, 700), (200, 200), np.random.default_rng(0))
    rings = 160 - 20 * ((np.arange(700) / 60 + wander) % 1) ** 4
    rings = cv2.GaussianBlur(rings, None, 0.7)
    assert Inspector().inspect(on_belt(surface(rings, (900, 700)))).result.grade == "A"


def test_a_chip_does_not_excuse_the_spot_that_it_touches_nor_a_scratch_the_chip():
    pixels = sound("plain", 50)
    pixels[200:214, :6] = 18
    assert judge(pixels).grade == "B"
    pixels[200:212, 6:16] = 90
    assert judge(pixels).verdict == "reject"
    pixels = sound("plain", 50)
    pixels[200:222, :8] = 18
    pixels[210, 8:150] = 60
    assert "damaged edge" in judge(pixels).reason


@pytest.mark.parametrize("taught", [False, True])
@pytest.mark.parametrize("kind", ["rough", "stain"])
def test_a_speck_does_not_stand_in_for_the_finding_around_it(kind, taught):
    pixels = sound("plain", 51)
    if kind == "rough":
        # As strong as the noise, but streaky: no single pixel stands out.
        pixels[210:290, 210:290] = 170 + 6 * (-1) ** np.arange(80)
    else:
        y, x = np.indices(SHAPE) - 250
        pixels -= np.round(14 * np.exp(-(x**2 + y**2) / 500)).astype(np.uint8)
    assert judge(pixels, taught=taught).verdict == "reject"
    pixels[249:252, 249:252] = 50
    result = judge(pixels, taught=taught)
    assert result.verdict == "reject"
    assert max(defect.area_mm2 for defect in result.defects) > 50


@pytest.mark.parametrize("specks", [3, 100, 1500, 8000])
def test_a_crowd_of_specks_does_not_raise_its_own_threshold(specks):
    pixels = board("oak", 3).stretch
    for x, y in np.random.default_rng(0).integers((80, 100), (780, 1150), (specks, 2)):
        pixels[y : y + 3, x : x + 3] //= 2
    assert Inspector().inspect(pixels).result.verdict == "reject"


@pytest.mark.parametrize(("chips", "length_px"), [(1, 23), (10, 23), (1, 380), (12, 40)])
def test_many_chips_or_a_long_break_are_no_rough_edge(chips, length_px):
    pixels = surface(170, (900, 3400))
    for at in range(chips):
        pixels[20 + 70 * at :][:length_px, :9] = 18
    assert Inspector().inspect(on_belt(pixels)).result.cause == "edge"


@pytest.mark.parametrize("to_share", [0.5, 0.3])
def test_a_board_that_fades_is_not_taken_for_uneven_light(to_share):
    pixels = surface(190 * np.linspace(1, to_share, 700)[:, None], (700, 500))
    assert Inspector().inspect(on_belt(pixels)).result.verdict == "reject"
