"""Guards for the figures in docs/figures.md."""

import json

import numpy as np
import pytest

from inspector.runtime.images import write_image
from inspector.teaching.evaluation.figures import roc_curve
from tests.support.helpers import run, surface
from tools import simulated_quality as simulated
from tools import standins


def evaluate(folder, tmp_path, *options):
    done = run("evaluate", folder, "--json", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("name", "auroc", "recall"), [("wood_vsb", 0.985, 0.93), ("fabric_aitex", 0.985, 0.93)]
)
def test_taught_on_real_images(shared, tmp_path, name, auroc, recall):
    figures = evaluate(shared / "data" / name, tmp_path)
    assert figures["auroc"] >= auroc
    assert figures["recall_at_5_percent"] >= recall
    assert figures["false_rejects_at_threshold"] <= 0.05
    assert figures["recall_at_threshold"] >= 0.75


@pytest.mark.parametrize("name", ["wood_vsb", "fabric_aitex"])
def test_untaught_on_real_images(shared, tmp_path, name):
    figures = evaluate(shared / "data" / name, tmp_path, "--untaught")
    assert not figures["taught"]
    assert figures["auroc"] >= 0.96
    assert figures["false_rejects_at_threshold"] <= 0.1


def test_the_timber_papers_protocol(shared, tmp_path):
    f = evaluate(shared / "data" / "wood_vsb_fullres", tmp_path)["paper_f"]
    assert f["our default"] >= 0.81
    assert f["our default"] > f["MC-FMCD as published"] > f["classical Mahalanobis"]


# On chipboard the sound gaps between flakes are darker than most of the cracks.
@pytest.mark.parametrize(("material", "auroc"), [("mottled", 0.965), ("chipboard", 0.91)])
def test_cracks_on_other_materials(tmp_path, material, auroc):
    standins.write_set(material, tmp_path, 150, seed=2027)
    assert evaluate(".", tmp_path)["auroc"] >= auroc


@pytest.mark.parametrize("decor", ["white", "dark", "rustic"])
def test_small_defects_on_full_boards_taught_on_twenty(decor):
    inspector = simulated.taught_on_twenty(decor)
    assert simulated.clean_outcomes(inspector, decor, 100)[1] <= 1
    shapes = simulated.shapes(45)
    for name in ("2 mm²", "scratch"):
        assert np.mean(simulated.measured_areas(inspector, decor, shapes[name], 4) > 0) >= 0.95
    for name in ("10 mm²", "100 mm²"):
        areas = simulated.measured_areas(inspector, decor, shapes[name], 4)
        assert np.mean(np.abs(areas - 1) <= 0.25) >= 0.95


def test_the_area_under_the_curve_counts_ties_as_half():
    good, bad = np.random.default_rng(0).integers([[0], [3]], 9, (2, 50))
    false_rejects, recall = roc_curve(good, bad)
    expected = np.mean(np.sign(bad[:, None] - good) + 1) / 2
    assert np.trapezoid(recall, false_rejects) == pytest.approx(expected)


def test_the_report_stands_alone_and_keeps_names_as_text(tmp_path):
    for number in range(12):
        write_image(tmp_path / f"train/good/{number}.png", surface(seed=number))
    write_image(tmp_path / "test/good/<b>.png", surface(seed=50))
    spotted, mask = surface(seed=51), np.zeros((600, 800), np.uint8)
    spotted[100:140, 100:140] = 60
    mask[100:140, 100:140] = mask[400:420, 400:420] = 1
    write_image(tmp_path / "test/<script>/a.png", spotted)
    write_image(tmp_path / "ground_truth/<script>/a_mask.png", mask)
    figures = evaluate(".", tmp_path)
    assert (figures["auroc"], figures["defect_recall"], figures["defect_precision"]) == (1, 0.5, 1)
    page = (tmp_path / "evaluation.html").read_text()
    assert not any(text in page for text in ("<script", "<b>", "http:", "https:"))
    assert (page.count("data:image/jpeg"), page.count("<svg")) == (2, 2)


def test_a_folder_of_another_layout_is_explained(tmp_path):
    done = run("evaluate", tmp_path)
    assert (done.returncode, "train/good" in done.stderr) == (2, True)
