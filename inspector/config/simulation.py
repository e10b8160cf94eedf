"""The settings of the simulated line."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from inspector.runtime.typed_toml import Section


def _known_decor(name: str) -> str:
    if not re.fullmatch("white|grey|dark|black|timber|(oak|walnut|rustic)(-[0-9]{1,4})?", name):
        raise ValueError(
            f"{name!r} is not a simulated decor. Use white, grey, dark, black, timber, or one of "
            "the prints oak, walnut and rustic. A number, as in oak-2, gives another design."
        )
    return name


DecorName = Annotated[str, AfterValidator(_known_decor)]
BeltName = Literal["dark", "grey", "white", "rollers"]


class SimulationSettings(Section):
    seed: int = Field(default=0, ge=0)
    decors: list[DecorName] = Field(
        default=["white", "oak", "dark", "timber", "grey", "walnut"], min_length=1
    )
    bottom_decors: list[DecorName] = []  # noqa: RUF012 (pydantic copies it)
    paper: Literal["endless", "in_register"] = "endless"
    repeat_mm: float = Field(default=0.0, ge=0, le=20_000, description="0 leaves it to the decor.")
    defective_share: float = Field(default=0.4, ge=0, le=1)
    board_width_mm: float = Field(default=1830.0, ge=20)
    board_length_mm: float = Field(default=2500.0, ge=20)
    other_lengths_mm: list[Annotated[float, Field(ge=20)]] = Field(default=[], max_length=100)
    gap_mm: float = Field(default=100.0, ge=0, le=100_000)
    belt: BeltName = "dark"
    rig: Literal["perfect", "imperfect"] = "perfect"
    speed_change: float = Field(default=0.0, ge=0, le=0.9)
    speed_error: float = Field(default=0.0, ge=-0.9, le=1)
    stop_every: int = Field(default=0, ge=0)
    stop_s: float = Field(default=3.0, gt=0, le=86_400)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if 0 < self.repeat_mm < 50:
            raise ValueError("simulation.repeat_mm is too short. Use 50 or more, or 0.")
        return self
