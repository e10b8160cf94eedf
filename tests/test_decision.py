import pytest

from inspector.messages import Verdict


def verdict(**fields):
    line = {"boot_id": "b", "sequence": 1, "board_id": 1, "time": "", "simulated": False}
    line |= {"latency_ms": 0, "belt_mm": 0, "gate_mm": 0, "mode": "live", "software": ""}
    return Verdict(recipe="oak@1", rules="", reason="", image_px=(1, 1), **line, **fields)


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"verdict": "accept"}, None),
        ({"verdict": "accept", "barred": "untaught"}, "untaught"),
        ({"fault": "deadline", "barred": "simulated"}, "deadline"),
        ({"cause": "spot", "barred": "simulated"}, "simulated"),
        ({"cause": "spot"}, "spot"),
        ({}, "other"),
    ],
)
def test_a_verdict_says_why_it_must_not_open_a_gate(fields, refusal):
    assert verdict(**fields).refusal == refusal
