"""Grading rules, as a recipe's rules.toml states them. default_rules.toml explains each key."""

import tomllib
from collections.abc import Collection
from functools import cache
from importlib.resources import files
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from inspector.runtime.errors import InputError
from inspector.runtime.typed_toml import Section

SHAPES = ("spot", "line", "patch", "edge")
FORMAT = 2
MOST_SIZES = 200
MOST_CUT_MM = 30_000
Grade = Literal["A", "B", "C"]
Product = Literal["panel", "timber"]
Amount = Annotated[float | None, Field(ge=0)]
Count = Annotated[int | None, Field(ge=0)]
Span = Annotated[list[float], Field(min_length=2, max_length=2, description="Write [from, to].")]
Measure = Literal["count", "area_mm2", "length_mm", "diameter_mm", "width_share"]
# Of each defect alone; or summed over the board, for each of its square metres, or in any metre.
Scope = Literal["each", "board", "m2", "metre"]
LIMIT_KEYS: dict[str, tuple[Measure, Scope]] = {
    "max_count": ("count", "board"),
    "max_area_mm2": ("area_mm2", "each"),
    "max_length_mm": ("length_mm", "each"),
    "max_diameter_mm": ("diameter_mm", "each"),
    "max_width_share": ("width_share", "each"),
    "area_mm2_per_m2": ("area_mm2", "m2"),
    "length_mm_per_m2": ("length_mm", "m2"),
    "worst_metre_count": ("count", "metre"),
    "worst_metre_area_mm2": ("area_mm2", "metre"),
    "worst_metre_length_mm": ("length_mm", "metre"),
    "worst_metre_diameter_mm": ("diameter_mm", "metre"),
}


class AllowedSize(Section):
    """A side that is left out may have any measure."""

    width_mm: float | None = Field(default=None, gt=0)
    length_mm: float | None = Field(default=None, gt=0)

    @property
    def words(self) -> str:
        sides = (self.width_mm, "wide"), (self.length_mm, "long")
        return " and ".join(f"{mm:g} mm {word}" for mm, word in sides if mm)

    def off_mm(self, width_mm: float | None, length_mm: float | None) -> float:
        """How far the worse side is from this size. None stands for a side of unknown measure."""
        sides = (width_mm, self.width_mm), (length_mm, self.length_mm)
        return max((abs(mm - wanted) for mm, wanted in sides if mm and wanted), default=0.0)


class Size(Section):
    width_mm: float | None = Field(default=None, gt=0)
    length_mm: float | None = Field(default=None, gt=0)
    allowed: list[AllowedSize] = Field(
        default=[],
        max_length=MOST_SIZES,
        description="For example allowed = [{width_mm = 2070, length_mm = 2800}].",
    )
    tolerance_mm: float = Field(default=5.0, ge=0)
    square_degrees: float = Field(default=1.5, ge=0)

    @model_validator(mode="after")
    def _each_says_something(self) -> Self:
        if AllowedSize() in self.allowed:
            raise ValueError("size.allowed has an empty size. Give it width_mm or length_mm.")
        return self

    @property
    def choices(self) -> list[AllowedSize]:
        """Every size that is allowed. Empty if size is not checked."""
        first = AllowedSize(width_mm=self.width_mm, length_mm=self.length_mm)
        return [first, *self.allowed] if self.width_mm or self.length_mm else self.allowed

    def matching(self, width_mm: float | None, length_mm: float | None) -> list[AllowedSize]:
        """The allowed sizes that a board of these measures may be."""
        return [s for s in self.choices if s.off_mm(width_mm, length_mm) <= self.tolerance_mm]


class Zone(Section):
    x_mm: Span = Field(default=[-1e9, 1e9])
    y_mm: Span = Field(default=[-1e9, 1e9])
    ignore: bool = False


class Rule(Section):
    grade: Literal["A", "B"]
    kind: str | list[str] = "any"
    zone: str | None = None
    from_area_mm2: float = Field(default=0.0, ge=0)
    from_length_mm: float = Field(default=0.0, ge=0)
    from_diameter_mm: float = Field(default=0.0, ge=0)
    max_count: Count = None
    max_area_mm2: Amount = None
    max_length_mm: Amount = None
    max_diameter_mm: Amount = None
    max_width_share: float | None = Field(
        default=None, ge=0, le=1, description="Write a quarter of the width as 0.25."
    )
    area_mm2_per_m2: Amount = None
    length_mm_per_m2: Amount = None
    worst_metre_count: Count = None
    worst_metre_area_mm2: Amount = None
    worst_metre_length_mm: Amount = None
    worst_metre_diameter_mm: Amount = None

    @field_validator("kind", mode="before")
    @classmethod
    def _names(cls, kind: object) -> object:
        names = kind if isinstance(kind, list) else [kind]
        if not names or not all(isinstance(name, str) for name in names):
            raise ValueError('limit.kind must be like "spot", or like ["spot", "line"].')
        return kind

    @property
    def kinds(self) -> list[str]:
        return [self.kind] if isinstance(self.kind, str) else list(dict.fromkeys(self.kind))

    @property
    def limits(self) -> list[tuple[Measure, Scope, float]]:
        """What it limits, over what, and the most that it allows."""
        stated = ((*what, getattr(self, key)) for key, what in LIMIT_KEYS.items())
        return [(measure, scope, most) for measure, scope, most in stated if most is not None]


class WantedPiece(Section):
    length_mm: float = Field(ge=20, le=MOST_CUT_MM)
    grade: Grade = Field(description='The grade that the piece must reach: "A", "B" or "C".')
    value: float = Field(ge=0.0001, le=1e9, description="What one such piece is worth.")


class Cutting(Section):
    kerf_mm: float = Field(ge=0, le=100, description="The width of the saw's cut.")
    piece: list[WantedPiece] = Field(
        min_length=1, max_length=100, description="Write [[cutting.piece]] above each piece."
    )


class Rules(Section):
    # Format 2 only adds keys, so a file of format 1 that uses them means the same.
    format: Literal[1, 2] = Field(description=f"The file must start with format = {FORMAT}.")
    accept: list[Grade] = Field(description='For example accept = ["A", "B"].')
    edge_margin_mm: float = Field(default=0.0, ge=0)
    size: Size = Size()
    zone: dict[str, Zone] = Field(default={})
    limit: list[Rule] = Field(min_length=1, max_length=1000, description="Write [[limit]].")
    cutting: Cutting | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, zone in self.zone.items():
            if zone.x_mm[0] >= zone.x_mm[1] or zone.y_mm[0] >= zone.y_mm[1]:
                raise ValueError(f"zone.{name} is empty. Write [from, to], the smaller first.")
        for number, rule in enumerate(self.limit, 1):
            if rule.zone is not None and rule.zone not in self.zone:
                raise ValueError(f"limit {number}: there is no [zone.{rule.zone}]. Add it.")
            if not rule.limits:
                raise ValueError(f"limit {number} limits nothing. Add, for example, max_count = 0.")
        return self

    def for_size(self, width_mm: float | None, length_mm: float | None) -> Self:
        """The same rules for just this size, listed or not, as an order names it."""
        one = AllowedSize(width_mm=width_mm, length_mm=length_mm)
        size = self.size.model_copy(update=dict(one) | {"allowed": []})
        return self.model_copy(update={"size": size})

    def check_kinds(self, named: Collection[str], origin: str) -> None:
        """A limit on a kind that no defect can have would pass every board."""
        known = ["any", *SHAPES, *named]
        for number, rule in enumerate(self.limit, 1):
            for kind in (kind for kind in rule.kinds if kind not in known):
                raise InputError(
                    f"{origin}: limit {number}: no defect is of kind {kind!r}. "
                    f"Use one of: {', '.join(dict.fromkeys(known))}."
                )


def shipped_rules_text(product: Product) -> str:
    name = {"panel": "default_rules.toml", "timber": "timber_rules.toml"}[product]
    return (files("inspector.vision.grading") / name).read_text("utf-8")


def default_rules_text() -> str:
    return shipped_rules_text("panel")


@cache
def default_rules() -> Rules:
    return Rules.model_validate(tomllib.loads(default_rules_text()))
