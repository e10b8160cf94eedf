"""`inspector inspect` and `inspector simulate`."""

import csv
import struct

import numpy as np
import pytest
from PIL import Image

from inspector.runtime.errors import InputError
from inspector.runtime.images import read_grey, write_image
from tests.support.helpers import board, json_lines, run, surface


@pytest.fixture(scope="module")
def pixels():
    return board("oak", 1, [("knot", "gross")]).stretch


def test_every_way_of_saving_gives_the_same_result(tmp_path, pixels):
    grey = Image.fromarray(pixels)
    deep = pixels.astype(np.uint16)
    turned = Image.Exif()
    turned[0x0112] = 6
    pictures = {
        "plain.png": grey,
        "LOUD.BMP": grey,
        "доска [1] 板.TiFf": grey,
        "deep/colour.png": grey.convert("RGB"),
        "deep/er/alpha.png": grey.convert("RGBA"),
        "grey alpha.png": grey.convert("LA"),
        "palette.png": grey.convert("P"),
        "16 bit.png": Image.fromarray(deep * 257),
        "16 bit.tif": Image.fromarray((deep << 8).astype(">u2")),
        "12 bit.tif": Image.fromarray(deep << 4),
    }
    for name, picture in pictures.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        picture.save(tmp_path / name)
    grey.rotate(90, expand=True).save(tmp_path / "phone.png", exif=turned)
    (tmp_path / "notes.txt").write_text("not an image")
    (tmp_path / "._plain.png").write_text("macOS's own")
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    done = run("inspect", tmp_path, "--json")
    results = json_lines(done)
    assert done.returncode == 0
    assert done.stderr.endswith("12 bit.tif has no value over 4095, so it is read as 12-bit\n")
    assert {result.pop("source") for result in results} == {
        str(tmp_path / name) for name in [*pictures, "phone.png"]
    }
    assert results == [results[0]] * 11
    assert results[0]["verdict"] == "reject"
    assert "sequence" not in results[0]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tif"])
@pytest.mark.parametrize("kept", [0, 0.0001, 0.5, 0.98])
def test_a_truncated_file_is_an_error(tmp_path, pixels, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    write_image(path, pixels)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=r"cut.*again"):
        read_grey(path)


def test_bad_files_are_named_and_the_rest_go_on(tmp_path):
    write_image(tmp_path / "huge.bmp", surface())
    with (tmp_path / "huge.bmp").open("r+b") as file:
        file.seek(18)
        file.write(struct.pack("<ii", 60_000, 60_000))
    (tmp_path / "text.jpg").write_text("hello")
    write_image(tmp_path / "tiny.png", surface(shape=(9, 9)))
    write_image(tmp_path / "z good.jpg", surface())
    write_image(tmp_path / "z white.png", np.full((99, 99), 255, np.uint8))
    done = run("inspect", tmp_path / "absent.png", tmp_path, "--json")
    assert done.returncode == 2
    assert [(each["verdict"], each["fault"]) for each in json_lines(done)] == [
        ("accept", None),
        ("reject", "saturated"),
    ]
    causes = (
        "absent.png: no such",
        "too large",
        "text.jpg is not",
        "tiny.png: 9 x 9 px is too small",
    )
    for line, cause in zip(done.stderr.splitlines(), causes, strict=True):
        assert cause in line


def test_maps_of_like_named_files_do_not_overwrite_each_other(tmp_path, pixels):
    for name in "a/x.png", "a/x.bmp", "b/x.png":
        write_image(tmp_path / name, pixels)
    done = run("inspect", "a", "b", "--maps", "maps", cwd=tmp_path)
    assert done.stdout.splitlines()[-1] == "0 accepted, 3 rejected"
    assert len(list(tmp_path.glob("maps/*.map.png"))) == len(list(tmp_path.glob("maps/*.jpg"))) == 3


@pytest.mark.parametrize("value", ["0", "-1", "nan", "inf", "0,5"])
def test_an_impossible_pitch_is_a_usage_error(tmp_path, value):
    write_image(tmp_path / "a.png", surface())
    done = run("inspect", tmp_path, "--mm-per-px", value)
    assert (done.returncode, done.stdout) == (2, "")


def test_simulate_writes_a_seeded_labelled_set_and_overwrites_nothing(tmp_path):
    options = "--train", 1, "--good", 1, "--defective", 2, "--seed", 4
    for name in "ab":
        assert run("simulate", "--out", tmp_path / name, *options).returncode == 0
    rows = list(csv.DictReader((tmp_path / "a/labels.csv").read_text().splitlines()))
    assert [row["class"] for row in rows] == ["", "", "detached", "stained"]
    assert (
        len({(tmp_path / name / row["image"]).read_bytes() for name in "ab" for row in rows}) == 4
    )
    mask = read_grey(tmp_path / "a/ground_truth/stained/0001_mask.png")
    assert mask.shape == read_grey(tmp_path / "a" / rows[3]["image"]).shape == (5770, 3570)
    assert Image.fromarray(mask).getbbox() == tuple(
        int(rows[3][key]) for key in ("x0", "y0", "x1", "y1")
    )
    again = run("simulate", "--out", tmp_path / "a")
    assert (again.returncode, "already holds" in again.stderr) == (2, True)


def test_a_turned_uncompressed_tiff_is_read_upright(tmp_path):
    pixels = surface(shape=(90, 140), noise=30)
    Image.fromarray(np.rot90(pixels)).save(tmp_path / "turned.tif", tiffinfo={274: 6})
    np.testing.assert_array_equal(read_grey(tmp_path / "turned.tif"), pixels)
