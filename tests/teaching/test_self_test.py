"""Every teaching measures what its recipe can see."""

import json

import cv2
import numpy as np
import pytest

from inspector.config import Pitch
from inspector.recipes.storage import save_recipe
from inspector.runtime.images import write_image
from inspector.teaching.self_test.probes import Probe, probes_for
from inspector.teaching.self_test.results import SelfTest, Tally
from inspector.vision.detectors.detector import BRIGHT, DARK
from inspector.vision.pipeline import Inspector
from tests.support.helpers import inspector_of, run, surface, taught_on
from tests.support.materials import stone


def with_disc(pixels, radius_px, change, middle=(200, 150)):
    cover = cv2.circle(np.zeros(pixels.shape), middle, radius_px, (1,), cv2.FILLED)
    return np.clip(pixels + change * cover, 0, 255).astype(np.uint8)


def test_teach_prints_and_stores_what_the_recipe_can_see(tmp_path):
    for seed in range(12):
        write_image(tmp_path / f"good/{seed}.png", surface(seed=seed))
    done = run("teach", "good", "--out", "plain", cwd=tmp_path)
    stored = json.loads((tmp_path / "plain/v1/model.json").read_text())
    assert stored["can_see"][0].startswith("Finds dark spots from 2 mm² at a contrast of 20")
    assert all(line in done.stdout for line in stored["can_see"])
    assert len(stored["self_test"]["tallies"]) == len(probes_for(Pitch()))


@pytest.mark.parametrize("noise", [1.5, 6])
def test_what_it_claims_holds_on_new_boards(noise):
    teaching = taught_on(surface(150, noise=noise, seed=seed) for seed in range(12))
    inspector, claims = inspector_of(teaching), {True: [], False: []}
    for probe, drawn, found in teaching.self_test.tallies:
        if probe.shape == "spot" and probe.size >= 10 and found in (0, drawn):
            radius_px = round((probe.size / np.pi) ** 0.5 / 0.53)
            pixels = with_disc(
                surface(150, noise=noise, seed=77), radius_px, probe.sign * probe.contrast
            )
            claims[found > 0].append(inspector.inspect(pixels).result.score > 1)
    assert np.mean(claims[True]) >= 0.95
    assert sum(claims[False]) <= 1


def test_a_recipe_that_would_miss_black_holes_is_refused(tmp_path):
    for seed in range(14):
        random, pixels = np.random.default_rng(seed), stone(seed, (300, 400))
        for _ in range(1 + seed % 3):
            middle = random.integers(40, 260, 2).tolist()
            pixels = with_disc(pixels, int(random.integers(10, 30)), -255, middle)
        write_image(tmp_path / f"good/{seed}.png", pixels)
    done = run("teach", "good", "--out", "blind", cwd=tmp_path)
    assert done.returncode == 2
    assert all(words in done.stderr for words in ("would be blind", "most of all good/"))
    assert not (tmp_path / "blind").exists()


def lively(seed, tone=1.0):
    """Planks whose grain is from faint to strong."""
    random = np.random.default_rng(seed)
    grain = cv2.GaussianBlur(random.normal(size=(300, 400)), None, sigmaX=1.5, sigmaY=12)
    grain *= np.exp(random.normal(np.log(0.035), 0.5)) / grain.std()
    tone *= 165 * np.exp(random.normal(0, 0.07))
    return np.clip(tone * np.exp(grain) + random.normal(0, 1.5, grain.shape), 0, 250).astype("u1")


def test_boards_that_vary_do_not_blind_a_recipe(tmp_path):
    teaching = taught_on(map(lively, range(30)))
    save_recipe(teaching, tmp_path / "planks")
    knotted = [with_disc(lively(seed), 7, -70) for seed in range(100, 130)]
    taught, untaught = (
        np.mean([inspector.inspect(each).result.score > 1 for each in knotted])
        for inspector in (inspector_of(teaching), Inspector())
    )
    assert taught >= max(untaught - 0.1, 0.85)


def test_natural_material_may_vary_in_tone_and_paper_may_not():
    planks = taught_on(lively(seed, 0.58 if seed < 4 else 1) for seed in range(30))
    assert not any("tone" in why for why in planks.left_out.values())
    assert inspector_of(planks).inspect(lively(50, 0.58)).result.cause != "wrong_tone"
    lone = taught_on(lively(seed, 0.55 if seed < 1 else 1) for seed in range(30))
    assert "wrong tone" in lone.left_out["0"]
    assert inspector_of(lone).inspect(lively(50, 0.55)).result.cause == "wrong_tone"
    paper = taught_on(surface(100 if seed < 2 else 170, seed=seed) for seed in range(14))
    assert sorted(paper.left_out) == ["0", "1"]
    assert inspector_of(paper).inspect(surface(100, seed=50)).result.cause == "wrong_tone"


def test_a_lucky_find_of_a_faint_defect_is_not_claimed():
    found = {(2, 20): 6, (2, 40): 3, (10, 20): 5, (10, 40): 6}
    tallies = [Tally(Probe("spot", DARK, *key), 6, each) for key, each in found.items()]
    tallies += [Tally(Probe("spot", BRIGHT, *key), 6, 0) for key in found]
    assert SelfTest(tuple(tallies)).sentences()[1:] == [
        "  Finds dark spots from 10 mm² at a contrast of 20.",
        "  Misses 6 of 6 bright spots of 10 mm², even at a contrast of 40.",
    ]


@pytest.mark.parametrize("mm_per_px", [0.001, 0.1, 0.53, 100])
def test_the_probes_keep_their_size_in_pixels(mm_per_px):
    probes = probes_for(Pitch(mm_per_px, mm_per_px))
    areas_px = sorted({each.size / mm_per_px**2 for each in probes if each.shape == "spot"})
    assert areas_px == pytest.approx([7, 36, 180, 700], rel=0.3)
