"""What a protocol must do: carry one block of 16-bit words each way."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

TIMEOUT_S = 0.5  # for one request, or one attempt to connect
SECURE_CONNECT_S = 60.0  # once the PLC has answered; an S7-1200 can need 30 s for its RSA

Words = tuple[int, ...]


@dataclass(frozen=True)
class Block:
    name: str
    words: tuple[str, ...]
    sequence: int  # the word that tells the reader that the others are new
    guarded: slice  # those others
    order_words: tuple[str, ...]  # follow the rest, where the PLC gives orders

    def sized(self, orders: bool) -> Block:
        return replace(self, words=self.words + self.order_words) if orders else self

    @property
    def is_to_plc(self) -> bool:
        return self.name == TO_PLC.name

    def writes(self, old: Words | None, new: Words) -> Iterator[Words]:
        """Whole blocks that lead from `old` (None if unknown) to `new`, for a peer that may look
        while a write is half done: a sequence number never stands beside another one's words.
        """
        at = self.sequence
        if old is None or old[self.guarded] != new[self.guarded]:
            if old is not None and new[at] == 0:
                yield (*old[:at], 0, *old[at + 1 :])
            elif old is None or old[at] != new[at]:
                yield (*new[:at], old[at] if old else 0, *new[at + 1 :])
        yield new


TO_PLC = Block(
    "ToPlc",
    (
        "Heartbeat",
        "Ready",
        "FaultCode",
        "ActiveRecipe",
        "BoardId0",
        "BoardId1",
        "Verdict",
        "Grade",
        "ReasonCode",
        "ResultSequence",
        "Mode",
        "AnnouncementEcho",
    ),
    sequence=9,
    guarded=slice(4, 9),
    order_words=("ActiveOrder0", "ActiveOrder1"),
)
FROM_PLC = Block(
    "FromPlc",
    (
        "Heartbeat",
        "AcknowledgedSequence",
        "RequestedRecipe",
        "AnnouncementSequence",
        "AnnouncedId0",
        "AnnouncedId1",
        "Belt",
        "BeltSpeed",
    ),
    sequence=3,
    guarded=slice(4, 6),
    order_words=("Order0", "Order1", "OrderWidth", "OrderLength"),
)


class LinkError(Exception):
    """The link is no longer to be trusted: close it and open another. Says cause and remedy."""


class Link(Protocol):
    """One end. The adapter's end writes TO_PLC and reads FROM_PLC; a PLC's does the opposite."""

    def read(self) -> Words: ...

    def write(self, words: Words) -> None: ...

    def close(self) -> None: ...
