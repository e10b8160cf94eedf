"""A change of recipe on its way: made, tried on stored boards, and only then saved."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import model_validator

from inspector.protocol.messages import Face, Message
from inspector.records.replay import Replayed
from inspector.runtime.errors import InputError
from inspector.runtime.files import write_whole

State = Literal["collecting", "working", "ready", "failed", "activated", "discarded"]
BUSY = ("collecting", "working")
CLOSED = ("activated", "discarded")


class Collected(Message):
    board_id: int
    verdict: str
    used: bool = True
    left_out: str = ""


class OwnBoards(Message):
    """How the boards that a recipe was taught from fare, where the archive has few good ones."""

    boards: int
    accepted_before: int
    accepted: int


class Draft(Message):
    format: Literal[2] = 2
    number: int
    recipe: str
    what: str
    user: str  # its author
    time: str
    base: str  # a digest of the recipe as it was, so that no later change is overwritten
    is_change: bool = True  # otherwise the line is only switched to the recipe, as it is
    state: State = "working"
    progress: str = "Waiting for its turn"  # or why it failed
    trials: int = 0  # so that nobody saves a result that they have not seen
    wanted: int = 0  # boards to collect and teach from
    face: Face = "top"  # of those boards
    improves: bool = False  # it also learns from the recipe's own boards and its marks
    collected: tuple[Collected, ...] = ()
    lesson: tuple[str, ...] = ()
    self_test: tuple[str, ...] = ()
    self_test_before: tuple[str, ...] = ()
    compared_with: str = ""  # the version in force; if empty, each board's verdict as it passed
    replayed: tuple[Replayed, ...] = ()
    own_boards: OwnBoards | None = None
    version: str = ""  # that it was saved as, or that the line was switched to
    activated_by: str = ""
    activated_at: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, values: Any) -> Any:
        """It had the version only in a sentence, and the time of activation in place of its own."""
        if not (isinstance(values, dict) and values.get("format") == 1):
            return values
        if values.get("state") == "activated":
            said = re.search(r"(?:runs|Saved as) (.+?@\d+)", values.get("progress", ""))
            values |= {"version": said[1] if said else "", "activated_at": values.get("time")}
        return values | {"format": 2}

    @property
    def teaches(self) -> bool:
        return bool(self.wanted or self.improves)


@dataclass(frozen=True)
class Drafts:
    records: Path

    def folder(self, number: int) -> Path:
        return self.records / "drafts" / str(number)

    def work(self, number: int) -> Path:
        """It goes when the draft is closed."""
        return self.folder(number) / "work"

    def recipe(self, number: int) -> Path:
        return self.work(number) / "recipe"

    def board(self, number: int, board_id: int, suffix: str) -> Path:
        return self.work(number) / f"{board_id}.{suffix}"

    def numbers(self) -> list[int]:
        names = (path.parent.name for path in self.records.glob("drafts/*/draft.json"))
        return sorted((int(name) for name in names if name.isdigit()), reverse=True)

    def get(self, number: int) -> Draft:
        return Draft.read(self.folder(number) / "draft.json")

    def all(self) -> Iterator[Draft]:
        """The newest first. A damaged one says so on its own page."""
        for number in self.numbers():
            with suppress(InputError):
                yield self.get(number)

    def put(self, draft: Draft, **changes: Any) -> Draft:
        draft = draft.model_copy(update=changes)
        write_whole(self.folder(draft.number) / "draft.json", draft.model_dump_json().encode())
        if draft.state in CLOSED:  # its record stays
            self.clear(draft.number)
        return draft

    def clear(self, number: int) -> None:
        shutil.rmtree(self.work(number), ignore_errors=True)

    def keep_board(self, number: int, board_id: int, image: Path, preview: Path) -> None:
        """Links, so that the archive's budget cannot take a board from under the teaching."""
        self.work(number).mkdir(parents=True, exist_ok=True)
        os.link(image, self.board(number, board_id, "png"))
        with suppress(FileNotFoundError):
            os.link(preview, self.board(number, board_id, "jpg"))
