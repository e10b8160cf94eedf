"""Grading rules, as a recipe's rules.toml states them. default_rules.toml explains each key."""

import tomllib
from collections.abc import Collection
from functools import cache
from importlib.resources import files
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from inspector.runtime.errors import InputError
from inspector.runtime.typed_toml import Section

SHAPES = ("spot", "line", "patch", "edge")
MOST_SIZES = 200
Grade = Literal["A", "B", "C"]
Amount = Annotated[float | None, Field(ge=0)]
Span = Annotated[list[float], Field(min_length=2, max_length=2, description="Write [from, to].")]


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
    kind: str = "any"
    zone: str | None = None
    from_area_mm2: float = Field(default=0.0, ge=0)
    max_count: int | None = Field(default=None, ge=0)
    max_area_mm2: Amount = None
    max_length_mm: Amount = None
    area_mm2_per_m2: Amount = None
    length_mm_per_m2: Amount = None


class Rules(Section):
    format: Literal[1] = Field(description="The file must start with format = 1.")
    accept: list[Grade] = Field(description='For example accept = ["A", "B"].')
    edge_margin_mm: float = Field(default=0.0, ge=0)
    size: Size = Size()
    zone: dict[str, Zone] = Field(default={})
    limit: list[Rule] = Field(min_length=1, max_length=1000, description="Write [[limit]].")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, zone in self.zone.items():
            if zone.x_mm[0] >= zone.x_mm[1] or zone.y_mm[0] >= zone.y_mm[1]:
                raise ValueError(f"zone.{name} is empty. Write [from, to], the smaller first.")
        for number, rule in enumerate(self.limit, 1):
            if rule.zone is not None and rule.zone not in self.zone:
                raise ValueError(f"limit {number}: there is no [zone.{rule.zone}]. Add it.")
            if not rule.model_fields_set - {"grade", "kind", "zone", "from_area_mm2"}:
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
            if rule.kind not in known:
                raise InputError(
                    f"{origin}: limit {number}: no defect is of kind {rule.kind!r}. "
                    f"Use one of: {', '.join(dict.fromkeys(known))}."
                )


def default_rules_text() -> str:
    return (files("inspector.vision.grading") / "default_rules.toml").read_text("utf-8")


@cache
def default_rules() -> Rules:
    return Rules.model_validate(tomllib.loads(default_rules_text()))
