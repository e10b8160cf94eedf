"""The commands and their options. Each imports its work only when it runs, so --help is quick."""

import ctypes
import math
import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import typer
from typer import Argument, Option

from inspector import __version__
from inspector.cli.calibrate import calibrate
from inspector.errors import InputError, LineError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _finite(value: float | None) -> float | None:
    if value is not None and math.isnan(value):  # the one value that passes any range
        raise typer.BadParameter("it must be a number.")
    return value


Json = Annotated[bool, Option("--json", help="Print JSON Lines and nothing else.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="Settings; see config/line.toml.")]
Records = Annotated[
    Path | None, Option(metavar="DIR", help="The line's records.", show_default="as configured")
]
Seed = Annotated[int, Option(min=0, metavar="S", help="The same seed gives the same boards.")]
Decors = Annotated[
    list[str] | None,
    Option("--decor", metavar="NAME", help="white, grey, dark, oak, walnut, rustic or timber."),
]
MmPerPx = Annotated[
    float | None,
    Option(
        min=0.001,
        max=100,
        callback=_finite,
        metavar="X",
        help="A pixel's size.",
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
        callback=_finite,
        metavar="SHARE",
        help="Of good boards, to score over 1.",
    ),
]
Model = Annotated[Path | None, Option(metavar="M", help="A classifier that names the findings.")]
Scoring = Annotated[
    Literal["fmcd", "svm"], Option(help="What finds defects: the detectors, or the model's SVM.")
]
Protocol = Literal["modbus", "opcua", "s7", "ethernetip"]
Preset = Annotated[
    Literal["default", "paper"], Option(help="paper: the melamine paper's method and grid search.")
]


def _version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_version, help="Print it.")] = False,
) -> None:
    """Inspect wood panels and timber, on a line or from image files."""


@app.command()
def demo(
    boards: Annotated[
        int | None, Option(min=1, metavar="N", show_default="12, or each image once")
    ] = None,
    speed: Annotated[float, Option(metavar="M_S", help="The belt's speed in m/s.")] = 1.0,
    images: Annotated[
        Path | None, Option(exists=True, metavar="DIR", help="Put your own images on the belt.")
    ] = None,
    recipe: RecipePath = None,
    decors: Decors = None,
    publish: Annotated[
        str, Option(metavar="ENDPOINT", show_default="a free port on loopback")
    ] = "tcp://127.0.0.1:*",
    pictures: Annotated[
        Path, Option(file_okay=False, metavar="DIR", help="Where annotated boards are saved.")
    ] = Path("demo-boards"),
    metrics: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Serve Prometheus metrics here.")
    ] = None,
    console: Annotated[
        str | None, Option(metavar="HOST:PORT", show_default="a free port, if it is installed")
    ] = None,
    rig: Annotated[
        Literal["perfect", "imperfect"] | None,
        Option(help="The cameras and their light.", show_default="imperfect, and calibrated"),
    ] = None,
    speed_change: Annotated[
        float | None, Option(metavar="SHARE", help="Let the belt slow by up to this share.")
    ] = None,
    stop_every: Annotated[
        int | None, Option(metavar="N", help="Stop the belt under every Nth board.")
    ] = None,
    plc: Annotated[
        Protocol | None, Option(help="Add an adapter, and a simulated PLC with its gate.")
    ] = None,
    shadow: Annotated[bool, Option("--shadow", help="Have that PLC bypass its gate.")] = False,
    records: Annotated[
        Path | None, Option(file_okay=False, metavar="DIR", help="Keep the journal, here.")
    ] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Run the real service on a simulated line."""
    from inspector.cli.demo import demo_settings, run_demo

    options: dict[str, dict[str, Any]] = {
        "line": {"recipe": recipe and str(recipe), "mode": "shadow" if shadow else None},
        "belt": {"speed_m_s": speed},
        "publish": {"endpoint": publish},
        "metrics": {"address": metrics},
        "records": {"folder": records and str(records)},
        "simulation": {
            "seed": seed,
            "decors": decors or None,
            "rig": rig,
            "speed_change": speed_change,
            "stop_every": stop_every,
        },
    }
    run_demo(demo_settings(options, bool(images)), plc, boards, images, pictures, console, json)


app.command()(calibrate)


@app.command()
def doctor(config: Config = None, json: Json = False) -> None:
    """Check cameras, network, memory, disk, recipe and time budget. Stop the service first."""
    from inspector.cli.doctor import run_doctor

    run_doctor(config, json)


@app.command()
def run(config: Config = None) -> None:
    """Run the service. With no cameras configured it runs on the emulator."""
    from inspector.cli.run import run_service

    run_service(config)


@app.command()
def plc(
    protocol: Annotated[
        Protocol, Argument(metavar="PROTOCOL", help="modbus, opcua, s7 or ethernetip.")
    ],
    service: Annotated[
        str, Option(metavar="ENDPOINT", help="Where the service publishes.")
    ] = "tcp://127.0.0.1:5555",
    listen: Annotated[str | None, Option(metavar="HOST:PORT", help="Be the server.")] = None,
    connect: Annotated[str | None, Option(metavar="ADDRESS", help="Be the PLC's client.")] = None,
    name: Annotated[
        str | None, Option(help="Each adapter of a line needs its own.", show_default="PROTOCOL")
    ] = None,
    keys: Annotated[
        Path | None, Option(metavar="DIR", help="This client's folder from `inspector keys`.")
    ] = None,
    certificates: Annotated[
        Path | None, Option(metavar="DIR", help="For signed and encrypted OPC UA.")
    ] = None,
    low_word_first: Annotated[
        bool, Option("--low-word-first", help="The order of 32-bit board IDs.")
    ] = False,
    test_pattern: Annotated[
        bool, Option("--test-pattern", help="Show the word order, and fire the gate once.")
    ] = False,
) -> None:
    """Carry a line's verdicts to a PLC."""
    from inspector.cli.plc import run_adapter, run_pattern
    from inspector.plc.adapter import Adapter
    from inspector.plc.protocols import Target

    if (listen is None) == (connect is None):
        raise typer.BadParameter("give either --listen or --connect.")
    target = Target(protocol, listen or connect or "", listen is not None, certificates)
    if test_pattern:
        run_pattern(target, low_word_first)
    else:
        run_adapter(Adapter(target, service, name or protocol, keys, low_word_first))


@app.command()
def console(
    config: Config = None,
    records: Records = None,
    listen: Annotated[str | None, Option(metavar="HOST:PORT", show_default="as configured")] = None,
) -> None:
    """Serve the operator's pages."""
    from inspector.cli.console import run_console
    from inspector.config import load_settings

    run_console(load_settings(config, records), listen)


@app.command()
def user(
    name: str,
    config: Config = None,
    records: Records = None,
    remove: Annotated[bool, Option("--remove", help="Take the login away.")] = False,
) -> None:
    """Give someone a login to the console, or a new password."""
    from inspector.cli.console import set_user
    from inspector.config import load_settings

    set_user(load_settings(config, records), name, remove)


@app.command()
def report(
    config: Config = None,
    records: Records = None,
    shift: Annotated[Literal["current", "last"] | None, Option(show_default="current")] = None,
    start: Annotated[
        str | None, Option("--from", metavar="DATE", help="Or a date and time.")
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="DATE", show_default="now")] = None,
    recipe: Annotated[str, Option(metavar="NAME", help="Count only its boards.")] = "",
    out: Annotated[
        Path, Option(dir_okay=False, metavar="FILE", help="Three CSV files go beside it.")
    ] = Path("report.html"),
) -> None:
    """Write yield, kinds of defect and their places, for a shift or a range of dates."""
    from inspector.cli.records import recorded_line, write_report

    if out.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("the --out file's name must end in .html.")
    write_report(recorded_line(config, records), shift, start, end, recipe, out)


@app.command()
def replay(
    recipe: Annotated[Path, Option(metavar="R", help="The recipe to try; R@2 is its version 2.")],
    config: Config = None,
    records: Records = None,
    judged_by: Annotated[
        str | None, Option(metavar="NAME", help="Only the boards that this recipe judged.")
    ] = None,
    last: Annotated[
        int | None, Option(min=0, metavar="N", help="The latest N, and the corrected boards.")
    ] = None,
    json: Json = False,
) -> None:
    """Judge the stored boards again, and show which verdicts would flip."""
    from inspector.cli.records import recorded_line, replay_boards

    replay_boards(recorded_line(config, records), recipe, judged_by, last, json)


@app.command()
def keys(
    folder: Annotated[Path, Argument(file_okay=False, metavar="DIR")],
    client: Annotated[
        list[str] | None, Option(metavar="NAME", help="Make and allow a key for this client.")
    ] = None,
) -> None:
    """Make the keys that a line needs to publish off loopback."""
    from inspector.cli.plc import write_keys

    write_keys(folder, client or [])


@app.command()
def inspect(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Images, or folders of them.")],
    recipe: RecipePath = None,
    mm_per_px: MmPerPx = None,
    maps: Annotated[
        Path | None,
        Option(file_okay=False, metavar="DIR", help="Save defect maps and marked pictures here."),
    ] = None,
    json: Json = False,
) -> None:
    """Give one verdict for each image file."""
    from inspector.cli.inspect import inspect_files
    from inspector.cli.recipes import chosen_recipe
    from inspector.scoring.board import Inspector
    from inspector.texture.workers import Workers

    chosen, pitch = chosen_recipe(recipe, mm_per_px)
    inspect_files(paths, Inspector(pitch, Workers(), chosen), maps, json)


@app.command()
def teach(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Ten or more good boards.")],
    out: Annotated[Path, Option(metavar="R", help="The recipe's folder; it gains a version.")],
    false_rejects: FalseRejects = 0.01,
    mm_per_px: MmPerPx = None,
    model: Model = None,
    scoring: Scoring = "fmcd",
) -> None:
    """Make a recipe from good boards of one decor."""
    from inspector.cli.recipes import chosen_naming, chosen_recipe
    from inspector.cli.teach import teach_recipe

    teach_recipe(
        paths, out, false_rejects, chosen_recipe(None, mm_per_px)[1], chosen_naming(model, scoring)
    )


@app.command()
def train(
    folder: Annotated[Path, Argument(exists=True, file_okay=False, metavar="DIR")],
    out: Annotated[Path, Option(dir_okay=False, metavar="M", help="The model's file.")],
    preset: Preset = "default",
    method: Annotated[
        list[str] | None, Option(help="Narrow the paper's search: default, ror, uniform or var.")
    ] = None,
    points: Annotated[list[int] | None, Option(min=1, max=30, show_default="8, 13, 18")] = None,
    radius: Annotated[list[float] | None, Option(min=0.1, max=200, show_default="3, 8")] = None,
) -> None:
    """Train a classifier from a folder for each class, or from boards with masks or boxes."""
    from inspector.cli.train import train_model
    from inspector.recipes.training import PaperGrid
    from inspector.texture.circular_lbp import METHODS, Method

    if preset != "paper" and (method or points or radius):
        raise typer.BadParameter("--method, --points and --radius need --preset paper.")
    if not set(method or ()) <= set(METHODS):
        raise typer.BadParameter(f"--method is one of {', '.join(METHODS)}.")
    radii = [_finite(each) or 0 for each in radius or PaperGrid.radii]
    grid = PaperGrid(cast(list[Method], method) or METHODS, points or PaperGrid.points, radii)
    train_model(folder, out, grid if preset == "paper" else None)


@app.command()
def classify(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Crops, or folders of them.")],
    model: Annotated[Path, Option(metavar="M", help="A model that `train` made.")],
    json: Json = False,
) -> None:
    """Name the best class for each crop."""
    from inspector.cli.train import classify_files

    classify_files(paths, model, json)


@app.command()
def evaluate(
    folder: Annotated[Path, Argument(exists=True, file_okay=False, metavar="DIR")],
    report: Annotated[Path, Option(dir_okay=False, metavar="FILE")] = Path("evaluation.html"),
    untaught: Annotated[bool, Option("--untaught", help="Score without teaching.")] = False,
    recipe: RecipePath = None,
    model: Model = None,
    scoring: Scoring = "fmcd",
    preset: Preset = "default",
    false_rejects: FalseRejects = 0.01,
    mm_per_px: MmPerPx = None,
    json: Json = False,
) -> None:
    """Teach or train on DIR/train, then score DIR/test or DIR/val against its labels."""
    from inspector.cli.evaluate import class_folders, evaluate_classes, evaluate_folder
    from inspector.cli.recipes import chosen_naming, chosen_recipe
    from inspector.recipes.training import PaperGrid

    if report.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("the --report file's name must end in .html.")
    if untaught + bool(recipe) + (scoring == "svm") > 1:
        raise typer.BadParameter("give one of --untaught, --recipe and --scoring svm.")
    naming = chosen_naming(model, scoring)
    if scored := class_folders(folder):
        if untaught or recipe or naming.scores_tiles:
            raise typer.BadParameter("--untaught, --recipe and --scoring are for sets of boards.")
        grid = PaperGrid() if preset == "paper" else None
        evaluate_classes(scored, report, naming.classifier, grid, json)
        return
    chosen, pitch = chosen_recipe(recipe, mm_per_px)
    given = chosen if untaught or recipe else None
    evaluate_folder(folder, report, given, naming, false_rejects, pitch, json)


@app.command()
def simulate(
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    decors: Decors = None,
    train: Annotated[int, Option(min=0, metavar="N", help="Good boards to teach on.")] = 20,
    good: Annotated[int, Option(min=0, metavar="N", help="Good boards to test on.")] = 10,
    defective: Annotated[int, Option(min=0, metavar="N", help="Boards with a defect.")] = 10,
    seed: Seed = 0,
) -> None:
    """Write simulated boards as a labelled data set: of oak, or a folder for each --decor."""
    from inspector.cli.simulate import simulate_boards

    simulate_boards(out, decors or ["oak"], (train, good, defective), seed)


def tune_process() -> None:
    # The worker pool owns the cores; BLAS's idle threads would only spin on them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Every board needs the same large arrays; fetching them from the kernel anew costs a tenth.
    if sys.platform == "linux":
        trim_threshold, mmap_threshold, arena_max = -1, -3, -8
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 32 << 20)
        mallopt(trim_threshold, 256 << 20)
        mallopt(arena_max, 1)


def main() -> None:
    tune_process()
    try:
        app(prog_name="inspector")
    except (InputError, LineError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
