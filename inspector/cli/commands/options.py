"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

lazy from inspector.runtime.images import assume_bit_depth


def finite(value: float | None) -> float | None:
    if value is not None and math.isnan(value):  # the one value that passes any range
        raise typer.BadParameter("it must be a number.")
    return value


def _assume_bit_depth(bits: int | None) -> int | None:
    if bits:
        assume_bit_depth(bits)
    return bits


BitDepth = Annotated[
    int | None,
    Option(
        min=8,
        max=16,
        callback=_assume_bit_depth,  # it holds wherever the command reads a file
        metavar="BITS",
        help="How many bits of 16-bit files the camera used.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON Lines and nothing else.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="Settings; see config/line.toml.")]
Records = Annotated[
    Path | None, Option(metavar="DIR", help="The line's records.", show_default="as configured")
]
Seed = Annotated[int, Option(min=0, metavar="S", help="The same seed gives the same boards.")]
Decors = Annotated[
    list[str] | None,
    Option(
        "--decor", metavar="NAME", help="white, grey, dark, black, oak, walnut, rustic or timber."
    ),
]
MmPerPx = Annotated[
    str | None,  # `Pitch.read` takes it
    Option(
        metavar="X",
        help="A pixel's size; ACROSSxALONG if it is not square.",
        show_default="the recipe's, or 0.53",
    ),
]
RecipePath = Annotated[
    Path | None, Option(metavar="R", help="A taught recipe's folder; R@2 is its version 2.")
]
FalseRejects = Annotated[
    float,
    Option(
        min=1e-4,
        max=0.4,
        callback=finite,
        metavar="SHARE",
        help="Of good boards, to score over 1.",
    ),
]
Model = Annotated[Path | None, Option(metavar="M", help="A classifier that names the defects.")]
Labelled = Annotated[
    list[Path] | None,
    Option(
        metavar="DIR", help="Also learn to find and name its labelled defects. Repeat for more."
    ),
]
TrainingSteps = Annotated[
    int | None,
    Option(
        min=0,
        max=100_000,
        envvar="INSPECTOR_TRAINING_STEPS",
        metavar="N",
        help="Of the learned detector, where it is needed; 0 leaves it out.",
        show_default="3000",
    ),
]
Scoring = Annotated[
    Literal["fmcd", "svm"], Option(help="What judges texture: FMCD, or the model's SVM.")
]
Protocol = Literal["modbus", "opcua", "s7", "ethernetip"]
Preset = Annotated[
    Literal["default", "paper"], Option(help="paper: the melamine paper's method and grid search.")
]
