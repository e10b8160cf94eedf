import cv2
import numpy as np
import pytest

from inspector.config import Pitch, Settings
from inspector.runtime.errors import InputError
from inspector.runtime.images import read_grey
from inspector.runtime.workers import Workers
from inspector.simulation.boards.defects import KINDS
from inspector.simulation.boards.maker import belt_board
from inspector.vision.detectors.detector import Channel
from inspector.vision.pipeline import Inspector
from tests.support.helpers import board, on_belt, surface

DECORS = Settings().simulation.decors


def judge(image, **options):
    return Inspector().inspect(image, **options).result


def test_two_hundred_boards_clean_ones_pass_and_gross_defects_are_found():
    settings = Settings.model_validate({"simulation": {"seed": 11}})

    def try_board(number):
        made = belt_board(settings, number)
        return made.defects, judge(made.stretch)

    outcomes = Workers().map(try_board, range(200))
    clean = [result.verdict for defects, result in outcomes if not defects]
    assert len(clean) > 100
    assert clean.count("reject") <= 0.02 * len(clean)
    gross = [
        (laid, result)
        for defects, result in outcomes
        for laid in defects
        if laid.severity == "gross"
    ]
    assert len(gross) > 30
    for laid, result in gross:
        assert result.verdict == "reject"
        assert any(laid.touches(defect.box_px) for defect in result.defects), laid.kind


@pytest.mark.parametrize("decor", DECORS)
def test_every_kind_of_gross_defect_is_found_on_a_small_board(decor):
    for seed, kind in enumerate(KINDS):
        made = board(decor, seed, [(kind, "gross")])
        result = judge(made.stretch)
        assert result.verdict == "reject", kind
        assert any(made.defects[0].touches(defect.box_px) for defect in result.defects), kind


@pytest.mark.parametrize("belt", [True, False])
@pytest.mark.parametrize("share", [0.3, 0.5, 0.6])
@pytest.mark.parametrize("damage", ["darker", "lighter", "rough", "very dark"])
@pytest.mark.parametrize("decor", ["grey", "oak"])
def test_a_largely_defective_board_is_rejected(decor, damage, share, belt):
    pixels = board(decor).stretch[100:-100, 100:-100].copy()
    part = pixels[: int(share * len(pixels))]
    noise = np.random.default_rng(0).normal(0, 12, part.shape)
    part[:] = {
        "darker": part * 0.75,
        "lighter": part * 1.3,
        "rough": part + noise,
        "very dark": part * 0.4,
    }[damage]
    assert judge(on_belt(pixels) if belt else pixels).verdict == "reject"


def test_a_belt_coloured_band_does_not_split_a_board_in_two_good_ones():
    pixels = surface()
    pixels[200:400] = 18
    result = judge(on_belt(pixels))
    assert result.verdict == "reject"
    assert result.length_mm == pytest.approx(600 * 0.53, abs=1)


@pytest.mark.parametrize(
    ("image", "fault"),
    [
        (np.zeros((300, 300), np.uint8), "no_board"),
        (np.full((300, 300), 255, np.uint8), "saturated"),
        (on_belt(np.full((300, 300), 255, np.uint8)), "saturated"),
        (surface(18), "no_board"),
        (on_belt(surface(22)), "no_board"),
        (np.pad(surface(30), ((0, 200), (0, 0))), "no_board"),
        (on_belt(surface(shape=(20, 20)), 100), "no_board"),
    ],
)
def test_what_shows_no_surface_is_a_fault(image, fault):
    inspection = Inspector().inspect(image)
    assert (inspection.result.verdict, inspection.result.fault) == ("reject", fault)
    assert inspection.defect_map.min() >= 128


@pytest.mark.parametrize("shape", [(64, 64), (32, 900), (900, 33), (61, 127), (257, 1023)])
@pytest.mark.parametrize("noise", [0, 2])
def test_small_images_are_judged_up_to_their_corners(shape, noise):
    image = surface(shape=shape, noise=noise)
    assert judge(image).verdict == "accept"
    image[-5:, -5:] = 70
    (defect,) = judge(image).defects
    assert defect.box_px == (shape[1] - 5, shape[0] - 5, shape[1], shape[0])


@pytest.mark.parametrize(
    "image", [surface(shape=(20, 500)), surface(shape=(50, 50)), np.zeros((99, 99))]
)
def test_an_unusable_array_is_an_error(image):
    with pytest.raises(InputError):
        judge(image)


def test_no_place_on_the_board_is_blind():
    clean = surface(shape=(331, 417))
    for y in (0, 58, 160, 299, 325):
        for x in (0, 59, 200, 387, 411):
            pixels = clean.copy()
            pixels[y : y + 6, x : x + 6] = 90
            (defect,) = judge(on_belt(pixels)).defects
            assert (defect.x_mm, defect.y_mm) == pytest.approx(
                ((x + 3) * 0.53, (y + 3) * 0.53), abs=1
            )


@pytest.mark.parametrize("degrees", [0.3, -2, 10, 33])
def test_a_turned_board_is_measured_in_its_own_axes(degrees):
    def turned(pixels):
        image = on_belt(pixels, 260)
        turn = cv2.getRotationMatrix2D((660, 560), degrees, 1)
        return cv2.warpAffine(image, turn, image.shape[::-1], borderValue=18)

    pixels = surface()
    sound = judge(turned(pixels), whole_in_view=True)
    assert sound.verdict == "accept"
    assert (sound.width_mm, sound.length_mm) == pytest.approx((424, 318), abs=1)
    pixels[95:105, 295:305] = 80
    (defect,) = judge(turned(pixels)).defects
    assert (defect.x_mm, defect.y_mm) == pytest.approx((159, 53), abs=1)
    assert defect.area_mm2 == pytest.approx(28.1, rel=0.15)


def test_pitch_is_per_axis():
    pixels = surface()
    pixels[100:120, 200:220] = 80
    result = Inspector(Pitch(0.5, 2.0)).inspect(on_belt(pixels)).result
    (defect,) = result.defects
    assert (result.width_mm, result.length_mm) == pytest.approx((400, 1200), abs=1)
    assert (defect.x_mm, defect.y_mm, defect.area_mm2) == pytest.approx((105, 220, 400), abs=1)


def test_a_side_that_the_frame_cuts_is_no_edge_in_a_file_but_a_fault_on_the_line():
    image = on_belt(surface())[100:-100]
    assert judge(image).verdict == "accept"
    assert judge(image, whole_in_view=True).fault == "out_of_view"


def test_dirt_on_the_belt_is_no_defect():
    image = on_belt(surface())
    image[200:240, 15:40] = 45
    image[10:22, 300:312] = 120
    assert judge(image).verdict == "accept"


def test_a_missing_corner_is_edge_damage():
    pixels = surface()
    pixels[-30:, -40:] = 18
    (defect,) = judge(on_belt(pixels)).defects
    assert (defect.kind, defect.box_px) == ("edge", (800, 610, 840, 640))


def test_the_map_marks_the_findings_at_an_eighth():
    made = board("white", 3, [("knot", "gross")])
    inspection = Inspector().inspect(made.stretch)
    assert inspection.defect_map.shape == tuple(-(-size // 8) for size in made.stretch.shape)
    rows, columns = np.nonzero(inspection.defect_map >= 128)
    marked = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) * 8
    np.testing.assert_allclose(marked, made.defects[0].box_px, atol=12)


def test_the_result_does_not_depend_on_the_workers():
    image = board("timber", 5, [(kind, "clear") for kind in KINDS], Settings()).stretch
    one, three = (Inspector(workers=Workers(count)).inspect(image) for count in (1, 3))
    assert one.result == three.result
    np.testing.assert_array_equal(one.defect_map, three.defect_map)


@pytest.mark.parametrize("failure", [lambda _: np.nan, lambda _: 1 / 0])
def test_a_failing_detector_is_a_fault(monkeypatch, failure):
    monkeypatch.setattr(Channel, "peak", property(failure))
    result = judge(surface())
    assert (result.verdict, result.fault) == ("reject", "scoring_error")


def test_real_knots_are_marked_and_the_conveyor_is_not(shared):
    folder = shared / "data" / "wood_vsb_fullres"
    paths = sorted(folder.glob("test/*/*.jpg"))
    assert len(paths) == 36
    for path in paths:
        image = read_grey(path)
        marked = Inspector().inspect(image).defect_map >= 128
        conveyor = np.quantile(image, 0.98, axis=0) < 45
        assert not marked[
            :, cv2.erode(conveyor[None].astype("u1"), np.ones((1, 49)))[0, ::8] > 0
        ].any()
        if path.parent.name in ("combined", "dead_knot", "live_knot"):
            truth = read_grey(folder / "ground_truth" / path.parent.name / f"{path.stem}_mask.png")
            assert (marked & (truth[::8, ::8] > 0)).any(), path.name


@pytest.mark.parametrize("share", [0.2, 0.42, 0.7])
def test_a_long_notch_does_not_excuse_itself(share):
    pixels = surface()
    pixels[: int(share * len(pixels)), :60] = 18
    assert judge(on_belt(pixels)).verdict == "reject"


@pytest.mark.parametrize("part", [np.s_[:180], np.s_[:, :480]])
@pytest.mark.parametrize(("grey", "belt"), [(30, True), (45, False)])
def test_a_nearly_black_end_is_not_taken_for_belt(part, grey, belt):
    pixels = surface(180)
    pixels[part] = surface(grey)[part]
    assert judge(on_belt(pixels) if belt else pixels).verdict == "reject"


def test_a_board_that_is_snapped_off_askew_is_rejected():
    pixels = surface()
    y, x = np.indices(pixels.shape)
    pixels[y < x * 0.2] = 18
    assert "out of square" in judge(on_belt(pixels)).reason


@pytest.mark.parametrize("noise", [0, 2])
@pytest.mark.parametrize("fall_off", [0.05, 0.2])
def test_uneven_light_is_no_defect(noise, fall_off):
    light = 1 - fall_off * np.linspace(-1, 1, 2000) ** 2
    pixels = surface(180 * light, (1500, 2000), noise=noise)
    assert judge(on_belt(pixels)).verdict == "accept"
