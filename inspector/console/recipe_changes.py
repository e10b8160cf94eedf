"""Every change of recipe: start a draft, see it through its trial, and activate or discard it."""

import hashlib
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from inspector.config import Settings
from inspector.console.drafts import BUSY, CLOSED, Collected, Draft, Drafts
from inspector.console.line_follower import LineFollower
from inspector.console.trial import try_draft
from inspector.protocol.messages import Fault, time_now
from inspector.protocol.requests import Command
from inspector.recipes.catalogue import check_unpinned, folder_for
from inspector.recipes.storage import RULES, check_target, recipe_stamp, version_numbers
from inspector.recipes.versions import Change, check_in, check_out
from inspector.records.archive import image_path
from inspector.records.journal.reader import Reader, Search
from inspector.records.journal.tallies import recipe_name
from inspector.records.previews import preview_path
from inspector.runtime.errors import InputError, LineError
from inspector.runtime.files import write_whole
from inspector.runtime.processes import end, spawn
from inspector.teaching.good_boards import LEAST_BOARDS

log = logging.getLogger(__name__)

MOST_BOARDS = 200
_SEEN = None, Fault.RECIPE, Fault.LEARNING  # these lacked only a recipe: their images are sound
_MOST_OPEN = 10
_TICK_S = 0.3
_SWITCH_S = 10.0


class RecipeChanges:
    def __init__(self, settings: Settings, line: LineFollower) -> None:
        self._settings, self._line = settings, line
        self._records = Path(settings.records.folder)
        self.drafts = Drafts(self._records)
        self._lock = threading.RLock()
        self._stops: dict[int, threading.Event] = {}  # of the drafts that a thread has in hand
        self._threads = ThreadPoolExecutor(_MOST_OPEN, "draft")
        self._trying = threading.Lock()  # one at a time: each takes a gigabyte
        for draft in self._open():
            if draft.state in BUSY:
                self.drafts.put(draft, state="failed", progress="The console was restarted.")

    def close(self) -> None:
        for stop in list(self._stops.values()):
            stop.set()
        self._threads.shutdown()

    def _open(self) -> list[Draft]:
        return [draft for draft in self.drafts.all() if draft.state not in CLOSED]

    def digest(self, recipe: str) -> str:
        stamp = recipe_stamp(folder_for(self._settings, recipe))
        return hashlib.sha256(repr(stamp).encode()).hexdigest()

    def teach(self, recipe: str, boards: int, user: str) -> Draft:
        if not LEAST_BOARDS <= boards <= MOST_BOARDS:
            raise InputError(f"Teach from {LEAST_BOARDS} to {MOST_BOARDS} boards.")
        if not self._settings.records.images_gb:
            raise InputError("Teaching needs the archive. Set records.images_gb above 0.")
        check_target(folder_for(self._settings, recipe))
        self._line.command(Command(keep_all=True))
        with self._lock:
            draft = self._new(recipe, f"Learn from the next {boards} boards", user)
            return self._start(draft, state="collecting", wanted=boards)

    def teach_again(self, number: int, board_ids: set[int]) -> Draft:
        with self._lock:
            draft = self._idle(number)
            collected = tuple(
                each.model_copy(update={"used": each.board_id in board_ids})
                for each in draft.collected
            )
            if not collected:
                raise InputError("This change has no boards to teach from.")
            fresh = {"lesson": (), "replayed": (), "base": self.digest(draft.recipe)}
            return self._start(draft, state="working", collected=collected, **fresh)

    def revise(
        self,
        recipe: str,
        user: str,
        version: int | None = None,
        rules: tuple[str, str] | None = None,
    ) -> Draft:
        """Go back to a version; or take new rules, as their text and what changed; or neither."""
        folder = folder_for(self._settings, recipe)
        versions = version_numbers(folder)
        if not versions or version not in (None, *versions):
            raise InputError(f"{recipe} has no such version. Choose one from its page.")
        what = rules[1] if rules else f"Roll back to version {version}" if version else "Activate"
        with self._lock:
            draft = self._new(recipe, what, user)
            check_out(folder, version, self.drafts.recipe(draft.number))
            if rules:
                write_whole(self.drafts.recipe(draft.number) / RULES, rules[0].encode())
            return self._start(draft, is_change=bool(rules or version))

    def activate(self, number: int, user: str, run_now: bool) -> Draft:
        with self._lock:
            draft = self._idle(number)
            if draft.state != "ready":
                raise InputError("This change has not passed its trial. Make it again.")
            if draft.base != self.digest(draft.recipe):
                raise InputError(f"{draft.recipe} has changed since this was tried. Make it again.")
            if run_now:
                self._line.command(Command())  # nothing is saved unless the line answers
            folder = folder_for(self._settings, draft.recipe)
            if draft.is_change:
                names = user if user == draft.user else f"{draft.user}, activated by {user}"
                change = Change(time=time_now(), user=names, what=draft.what)
                check_in(self.drafts.recipe(number), folder, change)
            version = f"{draft.recipe}@{max(version_numbers(folder))}"
            outcome = self._switch_to(version) if run_now else f"Saved as {version}."
            done = {"activated_by": user, "time": time_now(), "progress": outcome}
            return self.drafts.put(draft, state="activated", **done)

    def _switch_to(self, version: str) -> str:
        def running() -> str:
            return self._line.status.recipe if self._line.status else ""

        with suppress(LineError):
            # A running recipe reloads by itself, and so undoes no request of the PLC's.
            if recipe_name(running()) != recipe_name(version):
                self._line.command(Command(recipe=recipe_name(version)))
            end_s = time.monotonic() + _SWITCH_S
            while running() != version and time.monotonic() < end_s:
                time.sleep(0.05)
        if running() == version:
            return f"The line runs {version}."
        return f"⚠ Saved as {version}, but the line still ran {running()}. See the live page."

    def discard(self, number: int) -> Draft:
        if stop := self._stops.get(number):
            stop.set()
        while number in self._stops:
            time.sleep(0.05)
        with self._lock:
            return self.drafts.put(self._idle(number), state="discarded")

    def _idle(self, number: int) -> Draft:
        draft = self.drafts.get(number)
        if draft.state in CLOSED or (number in self._stops and draft.state in BUSY):
            raise InputError(f"This change is {draft.state}. Reload its page.")
        while number in self._stops:  # its process is just ending
            time.sleep(0.05)
        return draft

    def _new(self, recipe: str, what: str, user: str) -> Draft:
        check_unpinned(self._settings, recipe)
        if len(self._open()) >= _MOST_OPEN:
            raise InputError(f"{_MOST_OPEN} changes are open. Activate or discard one first.")
        number = max(self.drafts.numbers(), default=0) + 1
        self.drafts.clear(number)
        return Draft(
            number=number,
            recipe=recipe,
            what=what,
            user=user,
            time=time_now(),
            base=self.digest(recipe),
        )

    def _start(self, draft: Draft, **changes: object) -> Draft:
        draft = self.drafts.put(
            draft, progress="Waiting for its turn", trials=draft.trials + 1, **changes
        )
        self._stops[draft.number] = stop = threading.Event()
        self._threads.submit(self._see_through, draft, stop)
        return draft

    def _see_through(self, draft: Draft, stop: threading.Event) -> None:
        why = "It stopped unexpectedly; see the console's log."
        try:
            if draft.state == "collecting":
                self._collect(draft, stop)
            while not stop.is_set():
                if self._trying.acquire(timeout=_TICK_S):
                    try:
                        process = spawn("trial", try_draft, self._settings, draft.number)
                        while process.is_alive() and not stop.is_set():
                            process.join(_TICK_S)
                        end(process)
                    finally:
                        self._trying.release()
                    break
        except Exception as error:
            log.exception("change %d failed", draft.number)
            why = str(error)
        try:
            if (draft := self.drafts.get(draft.number)).state in BUSY:
                self.drafts.put(
                    draft, state="failed", progress="It was stopped." if stop.is_set() else why
                )
        finally:
            del self._stops[draft.number]

    def _collect(self, draft: Draft, stop: threading.Event) -> None:
        reader, since = Reader(self._records), draft.time
        while len(draft.collected) < draft.wanted:
            try:
                self._line.command(Command(keep_all=True))
                progress = f"{len(draft.collected)} of {draft.wanted} boards have passed"
            except LineError as error:
                progress = str(error)
            had = {each.board_id for each in draft.collected}
            collected = list(draft.collected)
            for board in reversed(reader.search(Search(), 20)):
                image = image_path(self._records, board.board_id)
                fits = board.time > since and board.fault in _SEEN and board.board_id not in had
                if fits and len(collected) < draft.wanted and image.exists():
                    preview = preview_path(self._records, board.board_id)
                    self.drafts.keep_board(draft.number, board.board_id, image, preview)
                    collected.append(Collected(board_id=board.board_id, verdict=board.verdict))
            if (progress, len(collected)) != (draft.progress, len(had)):
                draft = self.drafts.put(draft, progress=progress, collected=tuple(collected))
            if stop.wait(_TICK_S):
                return
        self.drafts.put(draft, state="working", progress="Waiting for its turn")
