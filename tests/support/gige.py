"""The world that the stand-in for the GigE cameras sees."""

from tests.support.paths import ROOT

STANDIN = ROOT / "tests/support/standin"
SERIALS = ["21734501", "21734502", "21734503"]
STRIPS = 7  # from one board to the next
