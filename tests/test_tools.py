"""The scripts in tools/ reach into the package, and most are too slow for any test to run."""

import importlib
import pkgutil

import pytest

from tests.support.paths import ROOT

MODULES = [
    f"{package}.{module.name}"
    for package in ("tools", "tools.benchmarks")
    for module in pkgutil.iter_modules([ROOT / package.replace(".", "/")])
]


@pytest.mark.parametrize("name", MODULES)
def test_a_tool_finds_what_it_imports(name):
    importlib.import_module(name)
