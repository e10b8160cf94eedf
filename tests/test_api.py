import numpy as np
import pytest

from inspector.api import InputError, open_inspector, read_grey
from tests.support.helpers import json_lines, run
from tests.support.manual import examples
from tests.support.paths import STORED


def test_the_documented_example_prints_what_the_page_says(capsys):
    code, printed = examples("Scoring from Python")
    exec(code, {})
    assert capsys.readouterr().out == printed


def test_an_array_scores_as_its_file_does():
    recipe, file = STORED / "recipe-1", STORED / "good.png"
    result = open_inspector(str(recipe)).inspect(np.asfortranarray(read_grey(str(file)))).result
    (by_command,) = json_lines(run("inspect", file, "--recipe", recipe, "--json"))
    assert result.model_dump(mode="json") == by_command | {"source": None}


@pytest.mark.parametrize("image", [np.zeros((99, 99, 3), np.uint8), np.zeros((99, 99))])
def test_other_arrays_are_refused(image):
    with pytest.raises(InputError, match="8-bit grey"):
        open_inspector().inspect(image)
