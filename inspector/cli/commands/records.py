"""Commands that work on a line's records."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option
lazy from rich.text import Text

from inspector.cli.commands.options import Config, Json, Records, TrainingSteps
from inspector.runtime.errors import InputError
lazy from inspector.cli import output
lazy from inspector.cli.compiling import compile_once
lazy from inspector.cli.console import run_console, set_user
lazy from inspector.config import Settings, load_settings
lazy from inspector.recipes.storage import load_line_recipe
lazy from inspector.records.journal.reader import Reader
lazy from inspector.records.journal.schema import FILE
lazy from inspector.records.replay import replay as replay_boards
lazy from inspector.records.replay import stored_boards
lazy from inspector.records.reports.files import write_report
lazy from inspector.records.reports.periods import Calendar
lazy from inspector.records.reports.quality import period_for, quality
lazy from inspector.runtime.workers import Workers
lazy from inspector.vision.pipeline import Inspector


def console(
    config: Config = None,
    records: Records = None,
    listen: Annotated[str | None, Option(metavar="HOST:PORT", show_default="as configured")] = None,
    training_steps: TrainingSteps = None,
) -> None:
    """Serve the operator's pages."""
    run_console(load_settings(config, records), listen, training_steps)


def user(
    name: str,
    config: Config = None,
    records: Records = None,
    remove: Annotated[bool, Option("--remove", help="Take the login away.")] = False,
) -> None:
    """Give someone a login to the console, or a new password."""
    set_user(load_settings(config, records), name, remove)


def report(
    config: Config = None,
    records: Records = None,
    shift: Annotated[Literal["current", "last"] | None, Option(show_default="current")] = None,
    start: Annotated[
        str | None, Option("--from", metavar="DATE", help="Or a date and time.")
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="DATE", show_default="now")] = None,
    recipe: Annotated[str, Option(metavar="NAME", help="Count only its boards.")] = "",
    order: Annotated[
        str, Option(metavar="NUMBER", help="Count only its boards: all, unless a period is given.")
    ] = "",
    out: Annotated[
        Path, Option(dir_okay=False, metavar="FILE", help="Four CSV files go beside it.")
    ] = Path("report.html"),
) -> None:
    """Write yield, orders and defects, for a shift, a range of dates or an order."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("the --out file's name must end in .html.")
    settings = _recorded_line(config, records)
    calendar, reader = Calendar.of(settings.plant), Reader(Path(settings.records.folder))
    if recipe and recipe not in (known := reader.recipes()):
        raise InputError(f"no board was judged by {recipe!r}. Use one of: {', '.join(known)}.")
    order = " ".join(order.split())
    period = period_for(reader, calendar, order, shift, start or "", end or "")
    figures = quality(reader, calendar, period, recipe, order)
    files = write_report(figures, calendar, out)
    boards = "simulated boards" if figures.simulated else "boards"
    output.out.print(
        f"{calendar.text(figures.start)} to {calendar.text(figures.end)}, {figures.time_zone}: "
        f"{figures.total.accepted:,} of {figures.total.boards:,} {boards} accepted.\n"
        f"Wrote {', '.join(map(str, files))}.",
        soft_wrap=True,
    )


def replay(
    recipe: Annotated[Path, Option(metavar="R", help="The recipe to try; R@2 is its version 2.")],
    config: Config = None,
    records: Records = None,
    against: Annotated[
        Path | None,
        Option(metavar="R", help="Compare with this recipe.", show_default="as each board passed"),
    ] = None,
    judged_by: Annotated[
        str | None, Option(metavar="NAME", help="Only the boards that this recipe judged.")
    ] = None,
    last: Annotated[
        int | None, Option(min=0, metavar="N", help="The latest N, and the corrected boards.")
    ] = None,
    json: Json = False,
) -> None:
    """Judge the stored boards again, and show which verdicts would flip."""
    settings = _recorded_line(config, records)
    output.start_logging()
    compile_once()
    pitch = settings.image.pitch
    inspector = Inspector(pitch, Workers(settings.line.workers), load_line_recipe(recipe, pitch))
    records, replayed, flipped, errors = Path(settings.records.folder), 0, 0, 0
    other = Inspector(pitch, recipe=load_line_recipe(against, pitch)) if against else None
    board_ids = stored_boards(records, judged_by, last)
    for board in replay_boards(records, board_ids, inspector, other, judged_by):
        if isinstance(board, InputError):
            output.error(board)
            errors += 1
            continue
        replayed, flipped = replayed + 1, flipped + board.flipped
        if json:
            output.print_json(board)
        elif board.flipped or board.against_correction:
            said = f" It was labelled {board.corrected}." if board.corrected else ""
            said += f" Against its marks, it {'; '.join(board.unmet)}." if board.unmet else ""
            words = f"{board.was} by {board.was_recipe}, now {board.verdict}"
            line = Text.assemble(f"Board {board.board_id}: ", (words, "bold"), f": {board.reason}.")
            output.out.print(line + said, soft_wrap=True)
    (output.aside if json else output.out).print(
        f"{flipped} of {replayed} stored boards would flip with {inspector.recipe.name}."
    )
    raise typer.Exit(2 if errors else 0)


def _recorded_line(config: Path | None, records: Path | None) -> Settings:
    settings = load_settings(config, records)
    if not Path(settings.records.folder, FILE).is_file():
        raise InputError(
            f"there is no journal in {settings.records.folder}. Give the line's --config, or "
            "its --records folder."
        )
    return settings
