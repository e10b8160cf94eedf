import shutil

import pytest

from inspector.recipes.catalogue import CODES, catalogue, find, name_for
from inspector.recipes.reviews import is_unreviewed, mark_reviewed, review_of
from inspector.runtime.errors import InputError
from tests.support.helpers import small
from tests.support.paths import STORED


@pytest.fixture
def folder(tmp_path):
    for name in "oak", "0042", "Bříza":
        (tmp_path / name / "v1").mkdir(parents=True)
    return tmp_path


def look_up(folder, asked, **sections):
    return find(small(line={"recipes": str(folder)}, **sections), asked)


@pytest.mark.parametrize(
    "saved",
    [
        b"H1180 ST37\n7\nEiche \xc3\x9c\n",
        "\ufeff H1180\xa0ST37 \r\n\r\n007\r\nEiche Ü".encode(),
        "H1180 ST37\r\n7\r\nEiche Ü\r\n".encode("utf-16"),
        "h1180\tst37\r7\rEiche Ü".encode("cp1252"),
    ],
)
def test_a_recipe_is_found_by_name_code_or_number_however_its_codes_were_saved(folder, saved):
    (folder / "oak" / CODES).write_bytes(saved)
    for asked in "oak", "OAK", "H1180 ST37", "eiche u\u0308", 7:
        assert look_up(folder, asked) == (folder / "oak", 7, False)


def test_a_plcs_number_is_first_looked_for_in_the_settings(folder):
    assert look_up(folder, 42).folder == folder / "0042"
    numbered = {"recipes": {"42": f"{folder}/oak@1"}}
    assert look_up(folder, 42, **numbered) == (folder / "oak@1", 42, False)
    assert look_up(folder, "oak", **numbered) == (folder / "oak@1", 42, False)
    assert look_up(folder, "0042", **numbered).number == 0
    assert look_up(folder, 43) == (folder / "43", 43, True)


def test_a_code_of_two_recipes_is_refused_with_both_names(folder):
    for name in "oak", "Bříza":
        (folder / name / CODES).write_text("H1")
    with pytest.raises(InputError, match="fits the recipes Bříza and oak"):
        look_up(folder, "H1")


def test_any_code_gets_a_plain_folder_of_its_own_inside_the_recipes_folder(folder):
    codes = "../oak", "/etc", "..", ".", ".hidden", "oak@1", "oak/", "untaught", "a.", "木" * 100
    codes += "U708/ST9", "U708\\ST9", "U708:ST9", "$(x)", "<b>", "*"
    found = [look_up(folder, code) for code in codes]
    assert len({each.folder for each in found}) == len(codes)
    for each in found:
        assert (each.is_new, each.folder.parent, name_for(each.name)) == (True, folder, each.name)
        (each.folder / "v1").mkdir(parents=True)
    assert len(catalogue(small(line={"recipes": str(folder)}))) == len(codes) + 3
    assert not any(look_up(folder, code).is_new for code in codes)


def test_a_review_of_format_1_opens_and_the_first_reviewer_stands(tmp_path):
    folder = shutil.copytree(STORED / "review-1", tmp_path / "H1180")
    assert (is_unreviewed(folder), review_of(folder).board_ids) == (True, (1, 2, 3))
    mark_reviewed(folder, "grader")
    assert (mark_reviewed(folder, "other").reviewed_by, is_unreviewed(folder)) == ("grader", False)
    (folder / "review.json").write_text("{")
    assert is_unreviewed(folder)
    assert not is_unreviewed(STORED / "recipe-1")
