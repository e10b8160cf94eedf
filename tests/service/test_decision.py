import pytest
import zmq

from inspector.config import Settings
from inspector.protocol.messages import Fault, Result
from inspector.records.journal.cursors import Cursors
from inspector.service.decision import bar, decide
from inspector.service.tracking.announcements import Pairing
from inspector.service.tracking.travel import Travel
from tests.support.verdicts import verdict
from tools.scripted_line import ScriptedLine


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


ACCEPTED = Result(recipe="oak@1", rules="", reason="no defects", verdict="accept", grade="A")
UNSCORED = Result(recipe="oak@1", rules="", reason="cut", fault="out_of_view")


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({}, None),
        ({"inspected": UNSCORED, "travel": Travel(unproven="plain")}, "out_of_view"),
        ({"inspected": UNSCORED, "travel": Travel(broken="a gap")}, "belt_travel"),
        ({"travel": Travel(unproven="plain")}, "belt_travel"),
        ({"pairing": Pairing(None, Fault.UNANNOUNCED)}, "unannounced"),
    ],
)
def test_any_objection_rejects_and_the_first_is_named(changes, fault):
    sound = {"inspected": ACCEPTED, "travel": Travel(), "pairing": Pairing(7)}
    result = decide(**sound | changes, barred=None).result
    expected = ("reject", None) if fault else ("accept", "A")
    assert (result.fault, result.verdict, result.grade) == (fault, *expected)


@pytest.mark.parametrize(
    ("line", "recipe", "barred"),
    [
        ({}, "untaught", "untaught"),
        ({}, "untaught@1", None),
        ({"mode": "shadow"}, "untaught", None),
        ({"product": "timber"}, "untaught", None),
    ],
)
def test_a_real_panel_line_must_be_taught_to_go_live(line, recipe, barred):
    settings = Settings.model_validate({"line": line})
    assert bar(settings, emulated=False, recipe=recipe) == barred


def test_a_request_that_fails_is_answered_and_so_is_the_next(tmp_path, monkeypatch):
    with ScriptedLine(tmp_path) as line, zmq.Context.instance().socket(zmq.REQ) as asker:
        asker.linger, asker.rcvtimeo = 0, 60_000
        asker.connect(line.sockets.replay_endpoint)
        with monkeypatch.context() as patch:
            patch.setattr(Cursors, "position", lambda *_: 1 / 0)
            asker.send_json({"ask": "resume"})
            assert "ZeroDivisionError" in asker.recv_json()["error"]
        asker.send_json({"ask": "resume"})
        assert not asker.recv_json()["error"]
