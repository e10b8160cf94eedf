import pytest

from inspector.errors import InputError
from inspector.recipes.boxes import read_boxes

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
