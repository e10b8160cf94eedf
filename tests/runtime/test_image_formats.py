"""Image files as cameras, scanners and editors save them."""

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from inspector.runtime.errors import InputError
from inspector.runtime.images import find_images, png_bytes, read_grey, write_image
from tests.support.helpers import json_lines, on_belt, run, surface

PALE = on_belt(surface(170, (90, 140)), 20)
DARK = on_belt(surface(68, (90, 140)), 20)


def widened(pixels, bits):
    """With noise in the lower bits, as from a sensor."""
    noise = np.random.default_rng(0).integers(0, 1 << (bits - 8), pixels.shape, np.uint16)
    return pixels.astype(np.uint16) << (bits - 8) | noise


def save(path, samples, channels=1):
    assert cv2.imwrite(str(path), np.dstack([samples] * channels))
    return path


@pytest.mark.parametrize(
    ("name", "channels"), [("a.png", 1), ("a.png", 3), ("a.tif", 1), ("a.tif", 3), ("a.pgm", 1)]
)
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("pixels", [PALE, DARK], ids=["pale", "dark"])
def test_a_bit_depth_is_read_right_or_asked_for(tmp_path, name, channels, bits, pixels):
    path = save(tmp_path / name, widened(pixels, bits), channels)
    np.testing.assert_array_equal(read_grey(path, bits), pixels)
    if bits in (12, 16):
        np.testing.assert_array_equal(read_grey(path), pixels)
    else:
        with pytest.raises(InputError, match=f"bit depth.*--bit-depth {bits}"):
            read_grey(path)


def test_a_badly_lit_board_is_not_brightened_in_silence(tmp_path, caplog):
    with pytest.raises(InputError, match="bit depth"):
        read_grey(save(tmp_path / "a.png", widened(PALE // 4, 12)))
    read_grey(save(tmp_path / "a.png", widened(PALE // 4, 14)))
    assert "No --bit-depth" in caplog.text


@pytest.mark.parametrize("factor", [256, 257])
def test_a_dark_image_that_an_editor_widened_needs_no_bit_depth(tmp_path, factor):
    path = save(tmp_path / "a.png", (DARK // 6).astype(np.uint16) * factor)
    np.testing.assert_array_equal(read_grey(path), DARK // 6)


def test_too_few_bits_are_refused(tmp_path):
    with pytest.raises(InputError, match="ends at 1023"):
        read_grey(save(tmp_path / "a.png", widened(PALE, 12)), 10)


def test_a_pgm_states_its_own_bit_depth(tmp_path):
    header = b"P5 %d %d 1023\n" % DARK.shape[::-1]
    (path := tmp_path / "a.pgm").write_bytes(whole := header + widened(DARK, 10).astype(">u2").data)
    np.testing.assert_array_equal(read_grey(path, 14), DARK)
    path.write_bytes(whole[:-500])
    with pytest.raises(InputError, match="truncated"):
        read_grey(path)


def test_the_commands_take_the_bit_depth(tmp_path):
    save(tmp_path / "08.png", DARK)
    save(tmp_path / "10.png", widened(DARK, 10))
    done = run("inspect", tmp_path, "--bit-depth", 10, "--json")
    plain, deep = (result | {"source": ""} for result in json_lines(done))
    assert (deep, done.stderr) == (plain, "")


@pytest.mark.parametrize("stored", [~PALE, ~widened(PALE, 16), 4095 - widened(PALE, 12)])
def test_white_may_be_zero(tmp_path, stored):
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="miniswhite")
    np.testing.assert_array_equal(read_grey(tmp_path / "a.tif"), PALE)


def test_deep_colour_is_turned_and_cut_away_like_any_other(tmp_path):
    alpha = np.where(PALE > 48, np.uint16(65_535), np.uint16(0))
    stored = np.rot90(np.dstack([*[widened(PALE, 16)] * 3, alpha]))
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", extratags=[(274, "H", 1, 6)])
    np.testing.assert_array_equal(read_grey(tmp_path / "a.tif"), PALE * (PALE > 48))


def test_deep_colour_planes_are_refused_and_not_scrambled(tmp_path):
    planes = np.stack([widened(PALE, 16)] * 3)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    with pytest.raises(InputError, match="planes"):
        read_grey(tmp_path / "a.tif")


@pytest.mark.parametrize("board", [PALE, np.dstack([widened(PALE, 16)] * 3)], ids=["8", "16"])
@pytest.mark.parametrize("steps", [(1, 8), (8, 1), (1, 2, 4)])
def test_thumbnails_are_no_pages(tmp_path, board, steps):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for step in steps:
            file.write(board[::step, ::step], subfiletype=int(step > 1))
    np.testing.assert_array_equal(read_grey(tmp_path / "a.tif"), PALE)


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.webp"])
def test_a_second_board_in_a_file_is_not_overlooked(tmp_path, name):
    Image.fromarray(PALE).save(
        tmp_path / name, save_all=True, append_images=[Image.fromarray(DARK)]
    )
    with pytest.raises(InputError, match="several pages"):
        read_grey(tmp_path / name)


def test_no_file_that_could_be_a_board_is_skipped_in_silence(tmp_path, caplog):
    write_image(tmp_path / "a.pgm", PALE)
    write_image(tmp_path / "b.PPM", np.dstack([PALE] * 3))
    Image.fromarray(PALE).save(tmp_path / "c.webp", lossless=True)
    for name in "d.raw", "frame_0001", "notes.txt":
        (tmp_path / name).write_bytes(PALE.tobytes())
    *readable, raw = find_images([tmp_path])
    np.testing.assert_array_equal([read_grey(path) for path in readable], [PALE] * 3)
    with pytest.raises(InputError, match=r"d\.raw is not a readable"):
        read_grey(raw)
    assert "frame_0001" in caplog.text and "notes.txt" not in caplog.text


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (700, 1), (900, 1501)])
def test_our_png_files_give_the_same_pixels_to_other_readers(shape, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (shape[0], shape[1] + 3), np.uint8)[:, 3:]
    pixels[100:300] = pixels[:1]
    (path := tmp_path / "board.png").write_bytes(png_bytes(pixels))
    np.testing.assert_array_equal(read_grey(path), pixels)
    np.testing.assert_array_equal(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), pixels)
