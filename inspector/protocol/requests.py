"""What a client may ask of the service, and its answers. See docs/programs.md."""

import re
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from inspector.protocol.messages import Code, Message, Order, OrderSize
from inspector.runtime.errors import InputError

_NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
Name = Annotated[str, Field(pattern=_NAME_PATTERN)]
BoardId = Annotated[int, Field(ge=0, lt=2**63)]
Word = Annotated[int, Field(ge=0, lt=2**16)]
Outcome = Literal["offered", "taken", "expired"]


def check_name(name: str) -> None:
    if not re.fullmatch(_NAME_PATTERN, name):
        raise InputError(f"{name!r} cannot name a client. Use letters, digits, - and _.")


class Resume(Message):
    """Where does this client go on? One that is new, or has no name, starts with this boot."""

    ask: Literal["resume"] = "resume"
    name: Name | None = None
    skip_expired: bool = False
    from_now: bool = False


class Replay(Message):
    ask: Literal["replay"] = "replay"
    after: BoardId
    boot_id: str = Field(max_length=64)  # in which the client learnt that ID


class Acknowledge(Message):
    """Any outcome but `offered` moves the client's cursor on."""

    ask: Literal["acknowledge"] = "acknowledge"
    name: Name
    board_id: BoardId
    boot_id: str | None = Field(default=None, max_length=64)  # as in a replay
    outcome: Outcome = "taken"
    plc_sequence: Word | None = None


class Announcement(Message):
    """A board passed the photo-eye between these times on the service's clock."""

    boot_id: str = Field(max_length=64)
    plc_board_id: int = Field(ge=1, lt=2**32)
    earliest_s: float
    latest_s: float


class PlcReport(Message):
    """What an adapter hears from its PLC."""

    ask: Literal["report"] = "report"
    name: Name
    connected: bool = False
    announcing: bool = False
    recipe_number: Word = 0
    order_number: int = Field(default=0, ge=0, lt=2**32)
    order_width_mm: Word = 0
    order_length_mm: Word = 0
    speed_mm_s: Word | None = None
    announcements: tuple[Announcement, ...] = Field(default=(), max_length=16)


class Command(Message):
    """From the console."""

    ask: Literal["order"] = "order"  # as release 0.2 sends it
    recipe: str | None = Field(default=None, max_length=255)  # the name of one that the line knows
    keep_all: bool = False  # archive every board for the next few seconds


class NewOrder(Message):
    """The next order, as whoever sets it knows it."""

    model_config = ConfigDict(extra="forbid")

    number: Code
    decor: Code  # a recipe's name, or one of its decor codes
    bottom_decor: Code | None = Field(default=None, exclude_if=lambda code: code is None)
    size: OrderSize | None = None
    from_board_id: BoardId | None = None  # None: the next board to reach the cameras


class SetOrder(Message):
    ask: Literal["set_order"] = "set_order"
    order: NewOrder | None  # None: the boards belong to no order, from the next one on
    set_by: Code


class OrderReceipt(Message):
    """What the line has made of a `SetOrder`."""

    from_board_id: int
    order: Order | None
    recipe: str | None = None  # that will judge its boards, if it has one
    bottom_recipe: str | None = None
    learning: bool = False  # it has none, and will learn one
    problem: str = ""  # why its boards will be rejected, and what to do


Request = Resume | Replay | Acknowledge | PlcReport | Command | SetOrder
REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="ask")])


class Answer(Message):
    """The state of the line as the request was served, and whatever was asked for."""

    error: str | None = None
    boot_id: str
    sequence: int
    clock_s: float
    belt_mm: float  # the furthest that the belt can have got
    speed_m_s: float  # as configured
    after: int = 0  # resume: the last board that the client has had
    offered: Acknowledge | None = None  # resume: its last offer to a PLC
    more: bool = False  # replay: ask again
    receipt: OrderReceipt | None = None  # set_order


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"])) or "the request"
    return f"{where}: {problem['msg'].removeprefix('Value error, ')}"[:200]
