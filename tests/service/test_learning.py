"""New decors, learnt from their first boards: by the learner alone, and by the real service."""

import errno
import os
import signal
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from inspector.client import Delivery
from inspector.protocol.messages import Fault
from inspector.recipes.catalogue import catalogue, find
from inspector.recipes.reviews import is_unreviewed
from inspector.records.journal.reader import Reader, Search
from inspector.records.learning_boards import is_to_look_over
from inspector.records.reports.periods import Calendar
from inspector.records.reports.quality import quality
from inspector.runtime.errors import InputError, LineError
from inspector.runtime.workers import Workers
from inspector.service.decision import decide_later
from inspector.service.learning import jobs, kept_boards, learner, process
from inspector.service.tracking.travel import Travel
from inspector.teaching.self_test.results import SelfTest
from tests.support.helpers import board, until
from tests.support.verdicts import verdict
from tests.teaching.test_endless_paper import roll
from tools.shift_run import PlannedRun, lay_boards, run_shift, running_line, shift_settings

PATIENT = {"belt": {"gate_distance_mm": 200_000, "speed_m_s": 1.5}, "line": {"board_slots": 24}}


@pytest.fixture
def settings(tmp_path):
    return shift_settings(tmp_path, **PATIENT)


@pytest.fixture
def in_this_process(monkeypatch):
    """The real jobs, without the seconds that a new process takes to load its kernels."""

    def call(self, job, arguments, after):
        if after:
            after.exception()
        return job(self._settings, Workers(1), *arguments)

    monkeypatch.setattr(process.TeachingProcess, "_call", call)


class Feeder:
    def __init__(self, settings, first_id=1):
        self._settings, self._id = settings, first_id
        self.learner, self.judged = learner.Learner(settings, lambda: None), {}

    def close(self):
        self.learner.close()
        self.learner._disk.shutdown()

    def begin(self, code):
        return self.learner.begin(code, find(self._settings, code).folder)

    def feed(self, decor, kind, count=1, defects=()):
        """Each board waits for any teaching, as on a line with a far gate."""
        for _ in range(count):
            image = board(kind, self._id, defects).stretch if isinstance(kind, str) else kind
            faces = {"top": learner.FaceToKeep(decor, (), image)}
            self.learner.keep(verdict().model_copy(update=self._next()), faces)
            self.until(lambda: not (decor.teaching or self.learner._writes))

    def _next(self):
        self._id += 1
        return {"board_id": self._id - 1}

    def until(self, condition):
        def turn():
            self.learner.tend()
            for kept, (faces, is_lone) in self.learner.judged():
                result = decide_later(faces["top"].result, Travel(), is_lone)
                self.judged[kept.board_id] = result.fault or result.verdict
            return condition()

        until(turn, 200)


@pytest.mark.usefixtures("in_this_process")
class TestTheLearner:
    def test_a_run_of_two_goes_on_after_a_changeover_and_a_restart(self, settings):
        with closing(Feeder(settings)) as line:
            line.feed(line.begin("../W/1"), "white", 2)
            line.feed(line.begin("U9"), "dark")
        assert not catalogue(settings)
        with closing(Feeder(settings, 4)) as line:
            line.feed(decor := line.begin("../W/1"), "white")
            assert decor.taught
            line.until(lambda: len(line.judged) == 3)
            assert line.judged == dict.fromkeys((1, 2, 4), "accept")
        assert is_unreviewed(find(settings, "../w/1").folder)
        left = kept_boards.KeptBoards(Path(settings.records.folder)).left_over()
        assert [each.board_id for each in left] == [3]

    @pytest.mark.parametrize(("kind", "defects"), [("white", [("stained", "gross")]), ("oak", [])])
    def test_a_bad_or_foreign_board_is_not_learnt_and_not_released(self, settings, kind, defects):
        with closing(Feeder(settings)) as line:
            line.feed(decor := line.begin("W1"), "white")
            line.feed(decor, kind, defects=defects)
            line.feed(decor, "white")
            while not (decor.taught or decor.failure):
                line.feed(decor, "white")
            line.until(lambda: not decor.boards)
        assert [at for at, said in line.judged.items() if said == "reject"] == [2]

    def test_a_board_that_is_its_own_reference_is_not_judged_good(self, settings):
        with closing(Feeder(settings)) as line:
            decor = line.begin("H1180")
            for top_px in 0, 230, 460:
                line.feed(decor, roll(top_px, top_px, 340))
            assert decor.taught
            line.until(lambda: not decor.boards)
        assert line.judged == dict.fromkeys((1, 2, 3), Fault.UNTAUGHT_SURFACE)

    def test_natural_timber_is_asked_for_ten_boards(self, settings):
        with closing(Feeder(settings)) as line:
            line.feed(decor := line.begin("pine"), "timber", 3)
            assert (decor.taught, decor.status.needed, decor.trouble) == (False, 10, "")

    def test_a_recipe_that_fails_its_self_test_is_never_saved(self, settings, monkeypatch):
        monkeypatch.setattr(SelfTest, "passed", False)
        monkeypatch.setattr(learner, "MOST_BOARDS", 4)
        with closing(Feeder(settings)) as line:
            line.feed(decor := line.begin("W1"), "white", 4)
            assert "Teach it on the console" in decor.failure
            assert "fails its self-test" in decor.failure
            assert not catalogue(settings)
            assert line.begin("W1").status.boards == 0

    def test_learning_waits_out_a_full_disk(self, settings, monkeypatch):
        def full(*_, **__):
            raise OSError(errno.ENOSPC, "No space left on device")

        with closing(Feeder(settings)) as line:
            decor = line.begin("W1")
            for module, boards in (kept_boards, 1), (jobs, 3):  # for a board, and for the recipe
                with monkeypatch.context() as disk:
                    disk.setattr(module, "write_whole", full)
                    line.feed(decor, "white", boards)
                assert "No space left" in decor.trouble
                assert not any(Path(settings.records.folder).glob("recipes/*"))
            line.feed(decor, "white")
            assert (decor.taught, decor.trouble) == (True, "")

    def test_unfinished_decors_cannot_fill_the_disk(self, settings, monkeypatch):
        monkeypatch.setattr(learner, "_MOST_KEPT", 3)
        with closing(Feeder(settings)) as line:
            for code in "ABC":
                line.feed(line.begin(code), "white", 2 if code == "A" else 1)
        left = kept_boards.KeptBoards(Path(settings.records.folder)).left_over()
        assert [each.faces["top"].decor for each in left] == ["B", "C"]


def test_a_lone_board_is_left_to_a_person_only_if_nothing_else_speaks_against_it():
    good, bad = verdict(verdict="accept"), verdict(reason="bottom: a stain")
    assert is_to_look_over(decide_later(good, Travel(), True))
    assert decide_later(bad, Travel(), True) == bad
    assert decide_later(good, Travel(unproven="it slipped"), True).fault == Fault.BELT_TRAVEL
    assert not is_to_look_over(good.with_fault(Fault.UNTAUGHT_SURFACE, "beyond the template"))


def own_pid(*_):
    return os.getpid()


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_teaching_process_that_dies_is_reported_and_an_idle_one_ends(settings, monkeypatch):
    monkeypatch.setattr(process, "_IDLE_S", 0.0)
    with closing(process.TeachingProcess(settings)) as teaching:
        with pytest.raises(LineError, match="died"):
            teaching.submit(die).result()
        pid = teaching.submit(own_pid).result()
        assert psutil.Process(pid).nice() > psutil.Process().nice()
        until(lambda: teaching.tend() or not psutil.pid_exists(pid))


def test_a_short_shift_diverts_only_the_learning_boards_and_counts_each_once(settings, tmp_path):
    plan = [
        PlannedRun("U708/ST9", "grey", "....x", learning=3),
        PlannedRun("H3303", "oak-2", "...o.", learning=3),
        PlannedRun("u708/st9", "grey", ".x"),
    ]
    shift = run_shift(settings, plan, tmp_path)
    assert not list(shift.mistakes())
    assert len(shift.unreviewed) == 2
    assert [each.sequence for each in shift.verdicts] == list(range(1, 13))
    reader, calendar = Reader(Path(settings.records.folder)), Calendar.of(settings.plant)
    assert len(reader.search(Search(verdict="learning"), 99)) == 6
    period = calendar.period(None, "2020-01-01", None)
    totals = [(o.boards, o.accepted, o.learning) for o in quality(reader, calendar, period).orders]
    assert totals == [(5, 1, 3), (5, 1, 3), (2, 1, 0)]


def test_boards_that_cannot_wait_for_a_teaching_are_diverted_before_the_gate(tmp_path, monkeypatch):
    """The second board is spoilt, so it does not count. The teaching never ends."""
    settings = shift_settings(tmp_path, belt={"gate_distance_mm": 2500})
    load = lay_boards(settings, [PlannedRun("W1", "white", "......")], tmp_path)

    monkeypatch.setattr(process.TeachingProcess, "submit", lambda *_, **__: Future())
    with running_line(settings, replace(load, tamper=darken_second_board, to_the_gate=True)) as (
        line,
        client,
    ):
        with pytest.raises(InputError, match="decor: write it in characters"):
            client.set_order(1, "W\0")
        with pytest.raises(InputError, match="no order can begin with board 0"):
            client.set_order(1, "W1", from_board_id=0)
        assert client.set_order(1, "W1").learning
        line.start_belt()
        verdicts = []
        while len(verdicts) < 5:
            list(line.news())
            if isinstance(message := client.receive(0.1), Delivery):
                verdicts.append(message.verdict)
        assert (client.status.learning.teaching, client.status.recipe) == (True, "W1")
        assert client.status.belt_mm < verdicts[-1].gate_mm
    assert [each.fault == Fault.LEARNING for each in verdicts] == [True, False, True, True, True]
    assert [each.reason.rpartition(": ")[2] for each in verdicts[2:]] == [
        "board 2 of 3",
        "board 3 of 3",
        "its recipe was not ready in time",
    ]


def darken_second_board(trigger, camera, frame):
    if (trigger, camera) == (11, 1):
        frame[:] = 0
