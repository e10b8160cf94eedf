import tomllib

import pytest

from inspector.config import Settings
from inspector.runtime.errors import InputError
from inspector.runtime.typed_toml import read_toml
from tests.support.helpers import run
from tests.support.paths import ROOT

EXAMPLE = ROOT / "config" / "line.toml"


def test_the_example_shows_every_default():
    assert tomllib.loads(EXAMPLE.read_text()) == Settings().model_dump()
    assert read_toml(EXAMPLE, Settings).image_shape == (5770, 3570)


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    path = tmp_path / "line.toml"
    path.write_text(EXAMPLE.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_toml(path, Settings) == Settings()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[belt]\nsped_m_s = 1", "unknown key belt.sped_m_s. Did you mean belt.speed_m_s?"),
        ("speed_m_s = 1", "Did you mean belt.speed_m_s?"),
        ("[camera]\ncount = 1", "Did you mean cameras?"),
        ("[belt]\nxyz = 1", "one of: belt.speed_m_s, belt.gate_distance_mm"),
        ("[belt]\nspeed_m_s = -1", "belt.speed_m_s = -1 is not usable. It must be greater than"),
        ("[belt]\nspeed_m_s = nan", "must be a finite number"),
        ('[belt]\nspeed_m_s = "1"', "without quotes"),
        ("[belt]\nspeed_m_s = 1,5", "decimals with a point"),
        ("[belt]\nspeed_m_s = 40", "Use 25.4 or less"),
        ("[belt]\ngate_distance_mm = 900", "Use 4077 or more"),
        ("[cameras]\nserials = [1, 2, 3]", "text in quotes"),
        ('[cameras]\nserials = ["1"]', "List one serial for each camera"),
        ('[cameras]\nserials = ["1", "2", "1"]', "Name each one once"),
        ("[cameras]\noverlap_px = 1000", "Use 640 or less"),
        ("belt = 3", "Write [belt]"),
        ("[image]\nlongest_board_mm = 5.6", "Write 5.6 m as 5600"),
        ("[image]\nlongest_board_mm = 5600", "Use 6887 or more"),
        ("[image]\nlongest_board_mm = 56000", "Use 33485 or less"),
        ("[bottom]\ndistance_mm = 1500", "Use 5577 or more"),
        ('[bottom]\nrecipe = "backer"', "no underside would be inspected"),
        ('[bottom]\ndistance_mm = 1\nserials = ["1"]', "Name 3 in each"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(tmp_path, text, message):
    path = tmp_path / "line.toml"
    path.write_text(text)
    with pytest.raises(InputError) as error:
        read_toml(path, Settings)
    assert message in str(error.value)


def test_the_command_exits_with_two(tmp_path):
    done = run("run", "--config", tmp_path / "absent.toml")
    assert (done.returncode, "absent.toml" in done.stderr) == (2, True)


def test_pasted_spaces_and_old_line_ends_change_nothing(tmp_path):
    (tmp_path / "line.toml").write_bytes(
        '[line]\r\xa0recipe\xa0=\xa0"a\xa0b"\rworkers = 2\xa0'.encode()
    )
    line = read_toml(tmp_path / "line.toml", Settings).line
    assert (line.recipe, line.workers) == ("a\xa0b", 2)
