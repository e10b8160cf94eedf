"""See drafts through in the background: collect their boards, then teach and try them."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from inspector.config import Settings
from inspector.console.drafts import BUSY, Collected, Draft, Drafts
from inspector.console.line_follower import LineFollower
from inspector.console.trial import try_draft
from inspector.protocol.messages import Face, Fault, time_now
from inspector.protocol.requests import Command
from inspector.records.archive import find_image
from inspector.records.corrections import faces_judged_by
from inspector.records.journal.reader import Reader, Search
from inspector.records.previews import preview_path
from inspector.runtime.errors import LineError
from inspector.runtime.processes import end, spawn

log = logging.getLogger(__name__)

MOST_OPEN = 10
WAITING = "Waiting for its turn"
_TICK_S = 0.3
_SEEN = None, Fault.RECIPE, Fault.LEARNING  # these lacked only a recipe: their images are sound


class DraftRunner:
    def __init__(
        self, settings: Settings, drafts: Drafts, line: LineFollower, training_steps: int | None
    ) -> None:
        self._settings, self._drafts, self._line = settings, drafts, line
        self._training_steps = training_steps
        self._stops: dict[int, threading.Event] = {}  # of the drafts that a thread has in hand
        self._threads = ThreadPoolExecutor(MOST_OPEN, "draft")
        self._trying = threading.Lock()  # one at a time: each takes a gigabyte

    def close(self) -> None:
        for stop in list(self._stops.values()):
            stop.set()
        self._threads.shutdown()

    def start(self, draft: Draft, **changes: object) -> Draft:
        draft = self._drafts.put(draft, progress=WAITING, trials=draft.trials + 1, **changes)
        self._stops[draft.number] = stop = threading.Event()
        self._threads.submit(self._see_through, draft, stop)
        return draft

    def has_in_hand(self, number: int) -> bool:
        return number in self._stops

    def stop(self, number: int) -> None:
        if stop := self._stops.get(number):
            stop.set()
        while self.has_in_hand(number):
            time.sleep(0.05)

    def _see_through(self, draft: Draft, stop: threading.Event) -> None:
        why = "It stopped unexpectedly; see the console's log."
        try:
            while not stop.is_set():
                if draft.state == "collecting":
                    self._collect(draft, stop)
                self._try(draft.number, stop)
                if (draft := self._drafts.get(draft.number)).state != "collecting":
                    break
        except Exception as error:
            log.exception("change %d failed", draft.number)
            why = str(error)
        try:
            if (draft := self._drafts.get(draft.number)).state in BUSY:
                why = "It was stopped." if stop.is_set() else why
                self._drafts.put(draft, state="failed", progress=why)
        finally:
            del self._stops[draft.number]

    def _try(self, number: int, stop: threading.Event) -> None:
        while not stop.is_set():
            if self._trying.acquire(timeout=_TICK_S):
                try:
                    process = spawn(
                        "trial", try_draft, self._settings, number, self._training_steps
                    )
                    while process.is_alive() and not stop.is_set():
                        process.join(_TICK_S)
                    end(process)
                    return
                finally:
                    self._trying.release()

    def _collect(self, draft: Draft, stop: threading.Event) -> None:
        records, since = self._drafts.records, time_now() if draft.collected else draft.time
        while len(draft.collected) < draft.wanted:
            try:
                self._line.command(Command(keep_all=True))
                progress = f"{len(draft.collected)} of {draft.wanted} boards have passed"
            except LineError as error:
                progress = str(error)
            had = {each.board_id for each in draft.collected}
            collected = list(draft.collected)
            for board in reversed(Reader(records).search(Search(), 20)):
                fits = board.time > since and board.fault in _SEEN and board.board_id not in had
                only_below = faces_judged_by(board, draft.recipe) == ["bottom"]
                face: Face = "bottom" if only_below else draft.face
                image = fits and find_image(records, board.board_id, face)
                if image and len(collected) < draft.wanted:
                    preview = preview_path(records, board.board_id, face)
                    self._drafts.keep_board(draft.number, board.board_id, image, preview)
                    # A verdict for want of the right recipe says nothing about the board.
                    verdict = "" if board.fault or board.cause == "wrong_decor" else board.verdict
                    collected.append(Collected(board_id=board.board_id, verdict=verdict))
            if (progress, len(collected)) != (draft.progress, len(had)):
                draft = self._drafts.put(draft, progress=progress, collected=tuple(collected))
            if stop.wait(_TICK_S):
                return
        self._drafts.put(draft, state="working", progress=WAITING)
