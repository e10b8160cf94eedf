from types import SimpleNamespace

import numpy as np
import pytest

from inspector.config import Pitch
from inspector.recipes.storage import load_recipe
from inspector.recipes.taught_rules import first_rules, rules_to_write, sizes_added
from inspector.runtime.images import write_image
from inspector.runtime.typed_toml import read_toml
from inspector.service.tracking.travel import vouching_length_mm
from inspector.vision.grading.grades import BoardSize, grade_board
from inspector.vision.grading.rules import Rules, default_rules_text
from tests.support.helpers import run

SMALL, LARGE, LONG = (1830, 2440), (2070, 2800), (2070, 5600)
LIMIT = '[[limit]]\ngrade = "A"\nmax_count = 0\n'


def taught(*sizes):
    boards = [
        BoardSize(w + n % 3 * 0.2, length - n % 3 * 0.2) for n, (w, length) in enumerate(sizes)
    ]
    return SimpleNamespace(sizes=boards)


def listed(rules):
    return [(size.width_mm, size.length_mm) for size in rules.size.choices]


@pytest.mark.parametrize(
    ("boards", "expected"),
    [
        ([SMALL] * 3, [SMALL]),
        ([SMALL, LONG, LARGE], [SMALL, LARGE, LONG]),
        ([(150, 3000 + 300 * (n % 5)) for n in range(10)], [(150, None)]),
        ([(150, 3000 + 171 * n) for n in range(9)] + [(100, 4000)], [(100, None), (150, None)]),
        ([(150, 3000), (150, 6000)] * 5, [(150, 3000), (150, 6000)]),
        ([(100 + 17 * n, 3000) for n in range(10)], [(None, 3000)]),
        ([(100 + 17 * n, 3000 + 99 * n) for n in range(10)], []),
    ],
)
def test_the_first_rules_list_each_size_that_is_not_random(boards, expected):
    rules = first_rules(taught(*boards))
    assert listed(rules) == expected
    assert bool(rules.size.allowed) == (len(expected) > 1)


@pytest.mark.parametrize(
    "size",
    [
        "[size]  # ours\nwidth_mm = 1830\nlength_mm\xa0= 2440  # measured\n",
        "size = {width_mm = 1830, length_mm = 2440}\n",
        "size.width_mm = 1830\nsize.length_mm = 2440\n",
        "[size]\nallowed = [\n  {width_mm = 1830, length_mm = 2440},  # measured\n]\n",
        "[[size.allowed]]\nwidth_mm = 1830\nlength_mm = 2440\n",
    ],
)
def test_teaching_another_size_adds_it_and_keeps_the_edits(tmp_path, size):
    path = tmp_path / "rules.toml"
    text = f'\ufeffformat = 1\naccept = ["A"]  # strict\n{size}\n# No marks\n{LIMIT}'
    path.write_bytes(text.replace("\n", "\r\n").encode())
    before = read_toml(path, Rules)
    assert rules_to_write(taught(SMALL), path) is None
    for new in LARGE, LONG:
        path.write_bytes(rules_to_write(taught(SMALL, new), path))
    after = read_toml(path, Rules)
    assert sorted(listed(after)) == [SMALL, LARGE, LONG]
    assert (after.accept, after.limit) == (before.accept, before.limit)
    assert path.read_bytes().count(b"#") == text.count("#")
    assert b"# No marks\r\n[[limit]]" in path.read_bytes()
    assert sorted(sizes_added(before, after))[0] == (
        "Added 2070 mm wide and 2800 mm long to the allowed sizes."
    )


def test_what_the_rules_leave_free_stays_free(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text(default_rules_text())
    assert rules_to_write(taught(LARGE), path) is None
    path.write_text(default_rules_text().replace("# width_mm", "width_mm", 1))
    path.write_bytes(rules_to_write(taught(LARGE, LONG), path))
    assert listed(read_toml(path, Rules)) == [(1830, None), (2070, None)]


def test_a_board_must_have_both_sides_of_one_size_or_of_the_ordered_one():
    rules = first_rules(taught(SMALL, LARGE))

    def accepted(rules):
        boards = SMALL, LARGE, (1830, 2800), LONG
        return [grade_board([], [], BoardSize(*size), rules).accepted for size in boards]

    assert accepted(rules) == [True, True, False, False]
    assert accepted(rules.for_size(*LONG)) == [False, False, False, True]


def test_only_the_longest_size_of_a_width_shows_that_nothing_slipped():
    rules = first_rules(taught(SMALL, LARGE, LONG))
    assert [vouching_length_mm(rules.size, 20, width) for width in (1830, 2070)] == [2440, 5600]
    assert vouching_length_mm(rules.for_size(*LARGE).size, 20, 2070) == 2800


def test_the_command_adds_a_size_at_the_recipes_own_pixel_size(tmp_path):
    random = np.random.default_rng(0)
    for rows, options in (300, ("--mm-per-px", "0.5x1")), (420, ()):
        for number in range(10):
            board = random.normal(160, 2, (rows, 240)).astype(np.uint8)
            write_image(tmp_path / f"{rows}/{number}.png", np.pad(board, 30, constant_values=18))
        done = run("teach", tmp_path / str(rows), "--out", tmp_path / "white", *options)
    assert "Added 120 mm wide and 420 mm long to the allowed sizes." in done.stdout
    recipe = load_recipe(tmp_path / "white")
    assert listed(recipe.rules) == [(120, 300), (120, 420)]
    assert (
        recipe.other_pitch(Pitch(0.5, 0.5)) == "white@2 was taught at 0.5x1 mm per pixel, not 0.5"
    )
