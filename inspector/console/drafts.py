"""A change of recipe on its way: made, tried on stored boards, and only then activated."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from inspector.protocol.messages import Message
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


class Draft(Message):
    format: Literal[1] = 1
    number: int
    recipe: str
    what: str
    user: str
    time: str
    base: str  # a digest of the recipe as it was, so that no later change is overwritten
    is_change: bool = True  # otherwise the recipe is only to be activated, as it is
    state: State = "working"
    progress: str = "Waiting for its turn"  # or why it failed
    trials: int = 0  # so that nobody activates a result that they have not seen
    wanted: int = 0  # boards to teach from
    collected: tuple[Collected, ...] = ()
    lesson: tuple[str, ...] = ()
    replayed: tuple[Replayed, ...] = ()
    activated_by: str = ""


@dataclass(frozen=True)
class Drafts:
    records: Path

    def folder(self, number: int) -> Path:
        return self.records / "drafts" / str(number)

    def recipe(self, number: int) -> Path:
        return self.folder(number) / "work" / "recipe"

    def board(self, number: int, board_id: int, suffix: str) -> Path:
        return self.folder(number) / "work" / f"{board_id}.{suffix}"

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
        shutil.rmtree(self.folder(number) / "work", ignore_errors=True)

    def keep_board(self, number: int, board_id: int, image: Path, preview: Path) -> None:
        """Links, so that the archive's budget cannot take a board from under the teaching."""
        self.recipe(number).parent.mkdir(parents=True, exist_ok=True)
        os.link(image, self.board(number, board_id, "png"))
        with suppress(FileNotFoundError):
            os.link(preview, self.board(number, board_id, "jpg"))
