import pytest

from inspector.runtime.errors import InputError
from inspector.teaching.labelled.boxes import read_boxes

CLEAN = "image,class,x0,y0,x1,y1\nin/a.png,knot,1,2,30,40\nin/b.png,,,,,\n"


def read(folder, text):
    (folder / "in").mkdir()
    (folder / "in/a.png").touch()
    (folder / "labels.csv").write_text(text, "utf-8")
    return read_boxes(folder)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n").replace("/", "\\"),
        CLEAN.replace(",", "\t"),
        "Our labels\n\n" + CLEAN.replace(",", ", ").replace("class", "Class") + ",,,\n",
        CLEAN.replace("30", "30.0").replace("in/a", "./in/a"),
    ],
)
def test_a_spreadsheets_file_reads_as_a_clean_one(tmp_path, text):
    assert read(tmp_path, text) == {tmp_path / "in/a.png": [("knot", (1, 2, 30, 40))]}


def test_a_class_in_another_letter_case_is_the_same_class(tmp_path):
    (boxes,) = read(tmp_path, CLEAN + "in/a.png,Knot,5,6,70,80\n").values()
    assert [kind for kind, _ in boxes] == ["knot", "knot"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("30", "wide", "line 2"),
        ("a.png", "c.png", "no file"),
        ("knot", "", "no class"),
        ("x1", "w", "heading"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, CLEAN.replace(old, new))


def corners(folder, cells):
    text = f"image;class;x0;y0;x1;y1\nin/a.png;knot;{cells}\n"
    return read(folder, text)[folder / "in/a.png"][0][1]


@pytest.mark.parametrize("cells", ["1.200;30;1.300;90", "1,200;30;1,300;90", "1.200;30,5;1.300;90"])
def test_a_mark_that_may_separate_thousands_is_not_guessed(tmp_path, cells):
    with pytest.raises(InputError, match=r"line 2: 1.200 is ambiguous: it may be 1200"):
        corners(tmp_path, cells)


@pytest.mark.parametrize(
    ("cells", "box"),
    [
        ("1.200;30.000;130.250;90.000", (1, 30, 130, 90)),  # 130,250 px would be no image
        ("1,2;30;130,25;90", (1, 30, 130, 90)),
        ("1 200;30;1\xa0300;1'090", (1200, 30, 1300, 1090)),
        ("1.200,0;30;1,300.0;90", (1200, 30, 1300, 90)),
    ],
)
def test_numbers_that_can_mean_only_one_thing_are_read(tmp_path, cells, box):
    assert corners(tmp_path, cells) == box


@pytest.mark.parametrize("cells", ["0.31;0.29;0.35;0.32", "100;200;14;14"])
def test_shares_and_sizes_do_not_pass_for_corners(tmp_path, cells):
    with pytest.raises(InputError, match="far corner, in pixels"):
        corners(tmp_path, cells)
