"""Every change of recipe: start a draft, and save or discard it. And, apart, switch the line."""

import hashlib
import threading
import time
from pathlib import Path

from inspector.config import Settings
from inspector.console.draft_runner import MOST_OPEN, DraftRunner
from inspector.console.draft_teaching import MOST_BOARDS
from inspector.console.drafts import BUSY, CLOSED, Draft, Drafts
from inspector.console.line_follower import LineFollower
from inspector.protocol.messages import Face, time_now
from inspector.protocol.requests import Command
from inspector.recipes.catalogue import check_unpinned, folder_for
from inspector.recipes.reviews import is_unreviewed, mark_reviewed
from inspector.recipes.storage import RULES, check_target, recipe_stamp, version_numbers
from inspector.recipes.versions import Change, check_in, check_out
from inspector.records.corrections import Corrections
from inspector.records.journal.tallies import recipe_name
from inspector.records.training_set import recipes_images
from inspector.runtime.errors import InputError
from inspector.runtime.files import write_whole
from inspector.teaching.good_boards import LEAST_BOARDS

_SWITCH_S = 10.0


class RecipeChanges:
    def __init__(
        self, settings: Settings, line: LineFollower, training_steps: int | None = None
    ) -> None:
        self._settings, self._line = settings, line
        self.drafts = Drafts(Path(settings.records.folder))
        self._runner = DraftRunner(settings, self.drafts, line, training_steps)
        self._lock = threading.RLock()
        for draft in self._open():
            if draft.state in BUSY:
                self.drafts.put(draft, state="failed", progress="The console was restarted.")

    def close(self) -> None:
        self._runner.close()

    def _open(self) -> list[Draft]:
        return [draft for draft in self.drafts.all() if draft.state not in CLOSED]

    def digest(self, recipe: str) -> str:
        stamp = recipe_stamp(folder_for(self._settings, recipe))
        return hashlib.sha256(repr(stamp).encode()).hexdigest()

    def teach(
        self, recipe: str, boards: int, user: str, adds: bool = False, face: Face = "top"
    ) -> Draft:
        """From the next boards alone, or with `adds` from those and what the recipe has."""
        if not (least := 1 if adds else LEAST_BOARDS) <= boards <= MOST_BOARDS:
            raise InputError(f"Teach from {least} to {MOST_BOARDS} boards.")
        if not self._settings.records.images_gb:
            raise InputError("Teaching needs the archive. Set records.images_gb above 0.")
        check_target(folder_for(self._settings, recipe))
        if recipe.endswith("-bottom") and "bottom" in self._settings.faces:
            face = "bottom"  # the line takes a recipe of such a name for undersides
        self._line.command(Command(keep_all=True))
        with self._lock:
            shown = "boards" if face == "top" else "undersides"
            what = f"{'Add' if adds else 'Learn from'} the next {boards} {shown}"
            draft = self._new(recipe, what, user)
            return self._runner.start(
                draft, state="collecting", wanted=boards, improves=adds, face=face
            )

    def improve(self, recipe: str, user: str) -> Draft:
        if not recipes_images(Corrections(self.drafts.records), recipe):
            raise InputError(
                f"No stored board of {recipe} has a mark. Open one from the history, and mark what "
                "the line got wrong."
            )
        with self._lock:
            draft = self._new(recipe, "Improve from its marked boards", user)
            return self._runner.start(draft, improves=True)

    def try_again(self, number: int, board_ids: set[int]) -> Draft:
        """Of its collected boards, only these are taught from."""
        with self._lock:
            draft = self._idle(number)
            collected = tuple(
                each.model_copy(update={"used": each.board_id in board_ids})
                for each in draft.collected
            )
            # Edited rules stay tied to the recipe that they were made from.
            base = self.digest(draft.recipe) if draft.teaches else draft.base
            state = "collecting" if len(collected) < draft.wanted else "working"
            fresh = {"lesson": (), "self_test": (), "replayed": (), "base": base}
            return self._runner.start(draft, state=state, collected=collected, **fresh)

    def roll_back(self, recipe: str, version: int, user: str) -> Draft:
        if version not in version_numbers(folder := folder_for(self._settings, recipe)):
            raise InputError(f"{recipe} has no such version. Choose one from its page.")
        with self._lock:
            draft = self._new(recipe, f"Roll back to version {version}", user)
            check_out(folder, version, self.drafts.recipe(draft.number))
            return self._runner.start(draft)

    def edit_rules(self, recipe: str, text: str, what: str, user: str) -> Draft:
        if not version_numbers(folder := folder_for(self._settings, recipe)):
            raise InputError(f"{recipe} has not been taught yet. Teach it first.")
        with self._lock:
            draft = self._new(recipe, what, user)
            check_out(folder, None, self.drafts.recipe(draft.number))
            write_whole(self.drafts.recipe(draft.number) / RULES, text.encode())
            return self._runner.start(draft)

    def save(self, number: int, user: str) -> Draft:
        """The line is never switched by this. If it runs this recipe, it reloads it by itself."""
        with self._lock:
            draft = self._idle(number)
            if draft.state != "ready" or not draft.is_change:
                raise InputError("This change has not passed its trial. Make it again.")
            if draft.base != self.digest(draft.recipe):
                raise InputError(f"{draft.recipe} has changed since this was tried. Make it again.")
            names = user if user == draft.user else f"{draft.user}, saved by {user}"
            change = Change(time=time_now(), user=names, what=draft.what)
            folder = folder_for(self._settings, draft.recipe)
            version = f"{draft.recipe}@{check_in(self.drafts.recipe(number), folder, change)}"
            if draft.wanted and not draft.improves and is_unreviewed(folder):
                mark_reviewed(folder, user)  # nothing is left of what the line learnt
            draft = self._done(draft, version, user)
        if draft.recipe in self._line.running_versions:
            self._wait_for(version)
        return draft

    def switch(self, recipe: str, replaces: str, user: str) -> Draft:
        """`replaces` is what the person saw the line run."""
        if not (versions := version_numbers(folder_for(self._settings, recipe))):
            raise InputError(f"{recipe} has not been taught yet. Teach it first.")
        with self._lock:
            draft = self._new(recipe, f"Switch the line from {replaces}", user, counts=False)
            if (running := self._line.running) and recipe_name(running) != recipe_name(replaces):
                raise InputError(f"The line has changed to {running} meanwhile. Look again.")
            self._line.command(Command(recipe=recipe))
            draft = draft.model_copy(update={"is_change": False})
            draft = self._done(draft, f"{recipe}@{max(versions)}", user)
        self._wait_for(draft.version)
        return draft

    def discard(self, number: int) -> Draft:
        self._runner.stop(number)
        with self._lock:
            return self.drafts.put(self._idle(number), state="discarded")

    def _done(self, draft: Draft, version: str, user: str) -> Draft:
        done = {"activated_by": user, "activated_at": time_now(), "version": version}
        return self.drafts.put(draft, state="activated", progress="", **done)

    def _wait_for(self, version: str) -> None:
        """So that the page that follows can say that the line runs it."""
        end_s = time.monotonic() + _SWITCH_S
        while (running := self._line.running_versions) and time.monotonic() < end_s:
            if version in running.values():
                return
            time.sleep(0.05)

    def _idle(self, number: int) -> Draft:
        draft = self.drafts.get(number)
        if draft.state in CLOSED or (self._runner.has_in_hand(number) and draft.state in BUSY):
            raise InputError("This change is already closed, or still at work. Reload its page.")
        self._runner.stop(number)  # its process may be just ending
        return draft

    def _new(self, recipe: str, what: str, user: str, counts: bool = True) -> Draft:
        check_unpinned(self._settings, recipe)
        if counts and len(self._open()) >= MOST_OPEN:
            raise InputError(f"{MOST_OPEN} changes are open. Save or discard one first.")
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
