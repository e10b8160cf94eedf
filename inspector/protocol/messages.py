"""The one schema: what `inspect` prints and what the line publishes. See docs/programs.md."""

from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from inspector.runtime.errors import InputError

VERDICT_TOPIC = b"verdict"
STATUS_TOPIC = b"status"
ALARM_TOPIC = b"alarm"
JUDGEMENT_TOPIC = b"judgement"
MAP_CELL_PX = 8
MAP_DEFECT = 128
TOP_SCORE = 999.0


class Fault(StrEnum):
    """Why a board was not wholly inspected."""

    NO_BOARD = "no_board"
    SATURATED = "saturated"
    OUT_OF_VIEW = "out_of_view"
    MISSING_FRAME = "missing_frame"
    OVERLONG = "overlong"
    OVERLOAD = "overload"
    DEADLINE = "deadline"
    SCORING_ERROR = "scoring_error"
    SHUTDOWN = "shutdown"
    NOT_SEEN = "not_seen"
    UNANNOUNCED = "unannounced"
    AMBIGUOUS = "ambiguous"
    RECIPE = "recipe"
    BELT_SPEED = "belt_speed"
    DARK_FRAME = "dark_frame"
    FROZEN_FRAME = "frozen_frame"
    UNTAUGHT_SURFACE = "untaught_surface"
    BLURRED = "blurred"
    BELT_TRAVEL = "belt_travel"
    LEARNING = "learning"


Face = Literal["top", "bottom"]
Mode = Literal["live", "shadow"]
Bar = Literal["simulated", "untaught"]
AlarmName = Literal[
    "camera",
    "recipe",
    "reload",
    "untaught",
    "length",
    "plc",
    "journal",
    "archive",
    "light",
    "focus",
    "press",
    "lens",
    "belt",
    "rejects",
    "learning",
]
LineFault = Literal["camera", "recipe", "untaught", "stalled", "length"]


class CameraState(StrEnum):
    STARTING = "starting"
    GRABBING = "grabbing"
    MISSING = "missing"
    FAILED = "failed"


class Message(BaseModel):
    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True
    )

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise InputError(
                f"{path} is damaged, or from a newer release. Restore it, or delete it."
            ) from error


class Defect(Message):
    kind: str
    shape: str
    confidence: float | None = None
    score: float
    box_px: tuple[int, int, int, int]
    box_mm: tuple[float, float, float, float]
    x_mm: float
    y_mm: float
    area_mm2: float
    length_mm: float
    # Records from before these were measured lack them.
    diameter_mm: float | None = None
    width_share: float | None = None
    face: Face = "top"


class Piece(Message):
    from_mm: float
    to_mm: float
    grade: str
    value: float


def _is_none(value: object) -> bool:
    return value is None


class Result(Message):
    """What one image says about its board. It is a reject until someone says otherwise."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    source: str | None = None
    recipe: str
    rules: str
    verdict: Literal["accept", "reject"] = "reject"
    fault: Fault | None = None
    grade: str | None = None
    reason: str
    cause: str | None = None
    matches: str | None = Field(default=None, exclude_if=_is_none)
    score: float = TOP_SCORE
    width_mm: float | None = None
    length_mm: float | None = None
    edge_damage_mm: float | None = None
    corners_px: tuple[tuple[float, float], ...] | None = None
    defects: tuple[Defect, ...] = ()
    pieces: tuple[Piece, ...] | None = Field(default=None, exclude_if=_is_none)
    bottom_recipe: str | None = Field(default=None, exclude_if=_is_none)
    bottom_rules: str | None = Field(default=None, exclude_if=_is_none)
    bottom_corners_px: tuple[tuple[float, float], ...] | None = Field(
        default=None, exclude_if=_is_none
    )

    @model_validator(mode="after")
    def _no_accept_with_a_fault(self) -> Self:
        if self.verdict == "accept" and self.fault is not None:
            raise ValueError("a board with a fault cannot be accepted")
        if self.pieces and self.fault is not None:
            raise ValueError("a board with a fault has no pieces")
        return self

    def with_fault(self, fault: Fault, reason: str) -> Self:
        """Its defects are kept, but nothing that vouches for any part of the board."""
        refused = {"verdict": "reject", "fault": fault, "reason": reason}
        pieces = None if self.pieces is None else ()
        return self.model_copy(update=refused | {"grade": None, "cause": None, "pieces": pieces})


def _one_line(text: str) -> str:
    if not (text := " ".join(text.split())) or not text.isprintable():
        raise ValueError("write it in characters that can be printed")
    return text


# A number or a code as a plant's own systems write it.
Code = Annotated[str, Field(max_length=100, coerce_numbers_to_str=True), AfterValidator(_one_line)]


class OrderSize(Message):
    """A side that is left out may have any measure."""

    model_config = ConfigDict(extra="forbid")

    width_mm: float | None = Field(default=None, gt=0, le=100_000)
    length_mm: float | None = Field(default=None, gt=0, le=100_000)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.width_mm is None and self.length_mm is None:
            raise ValueError("give width_mm or length_mm, or leave the size out")
        return self


class Order(Message):
    """What the plant is making."""

    number: str
    decor: str | None = None  # None if a PLC gave the order, and asks for no recipe
    bottom_decor: str | None = Field(default=None, exclude_if=_is_none)
    size: OrderSize | None = None
    set_by: str
    set_at: str
    from_board_id: int | None = None  # of a PLC's order, known once its first board is seen


class Verdict(Result):
    """A result on the line."""

    boot_id: str
    sequence: int
    board_id: int
    time: str
    simulated: bool
    latency_ms: float
    belt_mm: float
    gate_mm: float
    next_end_mm: float | None = None
    mode: Mode
    barred: Bar | None = None
    plc_board_id: int | None = None
    order: Order | None = None
    journalled: bool = True
    software: str
    image_px: tuple[int, int]

    @property
    def refusal(self) -> str | None:
        """Why this verdict must not open a gate, or None for an accept that may."""
        if self.verdict == "accept":
            return self.fault or self.barred
        return self.fault or self.barred or self.cause or "other"


class Judgement(Result):
    """What a board that was diverted for learning proved to be. It is no second verdict."""

    board_id: int
    time: str


class Classification(Message):
    source: str
    kind: str
    confidence: float


class CameraStatus(Message):
    serial: str
    face: Face = "top"
    state: CameraState
    pid: int | None
    detail: str = ""
    frames: int = 0
    lost_frames: int = 0
    failures: int = 0
    skew_ms: float = 0.0
    brightness: float = 0.0


class Alarm(Message):
    name: AlarmName
    face: Face | None = Field(default=None, exclude_if=_is_none)  # if it is of one of two
    active: bool = True
    since: str
    message: str
    remedy: str


class PlcStatus(Message):
    name: str
    connected: bool
    announcing: bool


class Learning(Message):
    """How far the decor on the belt has been learnt."""

    decor: str
    boards: int
    needed: int
    teaching: bool


class Status(Message):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    boot_id: str
    time: str
    heartbeat: int
    sequence: int
    ready: bool
    fault: LineFault | None
    replay: str
    heartbeat_s: float
    mode: Mode
    recipe: str
    bottom_recipe: str | None = None  # on a line that inspects both faces
    recipe_number: int
    unreviewed: bool = False  # the line learnt this recipe, and nobody has looked it over
    learning: Learning | None = None
    order: Order | None = None
    next_order: Order | None = None  # set for a later board
    simulated: bool
    declared_simulated: bool
    cameras: tuple[CameraStatus, ...]
    plcs: tuple[PlcStatus, ...] = ()
    alarms: tuple[Alarm, ...] = ()
    belt_mm: float = 0.0
    boards_waiting: int = 0
    journal_backlog: int = 0
    archive_bytes: int = 0
    disk_free_bytes: int = 0
    disk_bytes: int = 0


def map_shape(image_shape: tuple[int, ...]) -> tuple[int, int]:
    """Rows and columns of the defect map; a part of a cell counts whole."""
    return -(-image_shape[0] // MAP_CELL_PX), -(-image_shape[1] // MAP_CELL_PX)


def time_now() -> str:
    return time_text(datetime.now(UTC))


def time_text(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
