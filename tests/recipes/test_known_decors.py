"""A board of the wrong decor is told which recipe it does match."""

import shutil

import cv2
import pytest

from inspector.config import Pitch
from inspector.recipes.catalogue import recipes_in
from inspector.recipes.known_decors import KnownDecors
from inspector.recipes.storage import load_recipe, save_recipe
from inspector.runtime.images import write_image
from inspector.vision.pipeline import Inspector
from tests.support.helpers import board, json_lines, run, taught_on


def image(name, seed):
    decor, _, darker = name.partition(" ")
    return cv2.convertScaleAbs(board(decor, seed).stretch, alpha=0.8 if darker else 1)


NAMES = ["oak", "oak-2", "oak-2 smoked", "rustic", "white", "grey"]


@pytest.fixture(scope="module")
def recipes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    for name in NAMES:
        save_recipe(taught_on(image(name, seed) for seed in range(3)), folder / name)
    return folder


def judge(folder, running, shown):
    known = KnownDecors(lambda: recipes_in(folder), Pitch())
    inspector = Inspector(recipe=load_recipe(folder / running), known_decor=known.matching)
    return inspector.inspect(image(shown, 50)).result


@pytest.mark.parametrize(
    ("running", "shown"),
    [("oak", name) for name in NAMES[1:]] + [("white", "grey"), ("grey", "oak")],
)
def test_the_matching_recipe_is_named(recipes, running, shown):
    result = judge(recipes, running, shown)
    assert (result.verdict, result.fault, result.matches) == ("reject", None, shown)
    assert result.reason.endswith(f"It matches the recipe {shown}")


@pytest.mark.parametrize("shown", ["oak-3", "dark", "timber"])
def test_an_unknown_decor_matches_none(recipes, shown):
    result = judge(recipes, "oak", shown)
    assert (result.cause, result.matches) == ("wrong_decor", None)


def test_an_older_recipe_is_recognised_and_a_damaged_one_is_passed_over(recipes, tmp_path):
    shutil.copytree(recipes, tmp_path, dirs_exist_ok=True)
    (tmp_path / "rustic/v1/signature.npz").unlink()
    (tmp_path / "white/v1/signature.npz").write_bytes(b"PK")
    assert judge(tmp_path, "oak", "rustic").matches == "rustic"
    result = judge(tmp_path, "oak", "white")
    assert (result.fault, result.matches) == (None, None)


def test_the_command_looks_among_the_recipes_beside_its_own(recipes, tmp_path):
    write_image(tmp_path / "new.png", image("rustic", 50))
    (result,) = json_lines(run("inspect", tmp_path, "--recipe", recipes / "oak", "--json"))
    assert result["matches"] == "rustic"
