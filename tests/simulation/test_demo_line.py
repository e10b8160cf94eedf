"""The demo on the user's own line, on any pixel size, and with files for both faces."""

import shutil
from pathlib import Path

import pytest

from inspector.config import Pitch, load_settings
from inspector.runtime.errors import InputError
from inspector.runtime.images import write_image
from inspector.simulation.boards.maker import check_fit
from inspector.simulation.demo import demo_load
from inspector.simulation.demo_line import DemoWishes, demo_settings
from inspector.simulation.rig.belt import Load
from tests.support.helpers import json_lines, run, surface, write_small_config
from tests.support.paths import STORED


@pytest.fixture
def plant(tmp_path):
    for name in "oak", "backer":
        shutil.copytree(STORED / "recipe-1", tmp_path / "plant/recipes" / name)
    return write_small_config(
        tmp_path / "plant/line.toml",
        line={"recipe": "recipes/oak@1", "recipes": "recipes", "learn_decors": True},
        cameras={"serials": ["1", "2", "3"], "calibration": "top.json", "pfs": "top.pfs"},
        bottom={"distance_mm": 700, "serials": ["4", "5", "6"], "recipe": "recipes/backer"},
        publish={"endpoint": "tcp://line.example:5555", "keys": "keys", "replay_port": 5556},
        metrics={"address": "line.example:9464"},
        console={"address": "line.example:8080", "certificate": "line.pem"},
        records={"folder": "records"},
    )


def test_nothing_of_the_real_line_is_left_in_its_simulation(plant, tmp_path):
    settings = demo_settings(DemoWishes(config=plant), Load(1), tmp_path / "scratch")
    assert (settings.faces, settings.cameras.width_px) == (("top", "bottom"), 320)
    assert not (settings.cameras.serials or settings.bottom.serials or settings.publish.replay_port)
    said = settings.model_dump_json()
    assert str(plant.parent) not in said and "example" not in said
    assert Path(settings.line.recipe).name == "oak@1"
    Path(settings.bottom.recipe, "rules.toml").write_text("edited on the demo's console")
    assert "edited" not in (plant.parent / "recipes/backer/rules.toml").read_text()
    wishes = DemoWishes({"records": {"folder": load_settings(plant).records.folder}}, plant)
    with pytest.raises(InputError, match="the real line's records"):
        demo_settings(wishes, Load(1), tmp_path / "other")


@pytest.mark.parametrize("pitch", ["0.05", "0.282", "0.28x0.5", "2"])
def test_the_demos_own_line_fits_any_pixel_size(pitch, tmp_path):
    settings = demo_settings(DemoWishes(pitch=Pitch.read(pitch)), Load(1), tmp_path)
    check_fit(settings)
    assert settings.image.pitch == Pitch.read(pitch)


def test_undersides_must_be_as_many_as_the_tops(tmp_path):
    for name in "tops/a.png", "tops/b.png", "bottoms/a.png":
        write_image(tmp_path / name, surface())
    with pytest.raises(InputError, match=r"has 2 images, .* has 1\. They are paired"):
        demo_load(None, tmp_path / "tops", tmp_path / "bottoms", None)
    with pytest.raises(InputError, match="Give the tops with --images"):
        demo_load(None, None, tmp_path / "bottoms", None)


def test_files_of_both_faces_are_paired_in_name_order_on_a_line_as_long_as_the_longest(tmp_path):
    for name, rows in ("a", 900), ("b", 7000):
        write_image(tmp_path / f"tops/{name}.bmp", surface(shape=(rows, 300)))
        bottom = surface(shape=(rows, 300), seed=1)
        bottom[6500:6520, 100:120] = 60
        write_image(tmp_path / f"bottoms/under-{name}.bmp", bottom)
    options = "--images", "tops", "--bottom-images", "bottoms", "--mm-per-px", "0.4x0.8"
    demo = run("demo", *options, "--speed", 3, "--json", cwd=tmp_path)
    short, long = json_lines(demo)
    assert (short["verdict"], long["verdict"], long["fault"]) == ("accept", "reject", None)
    assert (long["width_mm"], long["length_mm"]) == pytest.approx((120, 5600), abs=1)
    (spot,) = long["defects"]
    assert (spot["face"], round(spot["x_mm"]), round(spot["y_mm"])) == ("bottom", 76, 5208)


def test_each_station_is_calibrated_and_examined(tmp_path):
    config = write_small_config(tmp_path / "line.toml", bottom={"distance_mm": 700})
    done = run("calibrate", "--config", config, "--face", "bottom", cwd=tmp_path)
    assert "[bottom]\ngrey = " in done.stdout
    assert (tmp_path / "simulated-calibration-bottom.json").exists()
    checks = [each["check"] for each in json_lines(run("doctor", "--config", config, "--json"))]
    assert [each.partition(":")[0] for each in checks if ": camera " in each] == ["top"] * 3 + [
        "bottom"
    ] * 3
    assert "bottom: recipe" in checks
