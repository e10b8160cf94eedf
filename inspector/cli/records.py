"""`inspector report` and `inspector replay`"""

from pathlib import Path

import typer
from rich.text import Text

from inspector.cli import output
from inspector.config import Settings, load_settings
from inspector.records.journal.schema import FILE
from inspector.records.reports.periods import Calendar, Shift
from inspector.runtime.errors import InputError


def recorded_line(config: Path | None, records: Path | None) -> Settings:
    settings = load_settings(config, records)
    if not Path(settings.records.folder, FILE).is_file():
        raise InputError(
            f"there is no journal in {settings.records.folder}. Give the line's --config, or "
            "its --records folder."
        )
    return settings


def report_period(
    settings: Settings,
    shift: Shift | None,
    start: str | None,
    end: str | None,
    recipe: str,
    out: Path,
) -> None:
    from inspector.records.journal.reader import Reader
    from inspector.records.reports.files import write_report
    from inspector.records.reports.quality import quality

    calendar, reader = Calendar.of(settings.plant), Reader(Path(settings.records.folder))
    if recipe and recipe not in (known := reader.recipes()):
        raise InputError(f"no board was judged by {recipe!r}. Use one of: {', '.join(known)}.")
    figures = quality(reader, calendar, calendar.period(shift, start, end), recipe)
    files = write_report(figures, calendar, out)
    boards = "simulated boards" if figures.simulated else "boards"
    output.out.print(
        f"{calendar.text(figures.start)} to {calendar.text(figures.end)}, {figures.time_zone}: "
        f"{figures.total.accepted:,} of {figures.total.boards:,} {boards} accepted.\n"
        f"Wrote {', '.join(map(str, files))}.",
        soft_wrap=True,
    )


def replay_boards(
    settings: Settings, recipe: Path, judged_by: str | None, last: int | None, json: bool
) -> None:
    from inspector.cli.compiling import compile_once
    from inspector.recipes.storage import load_line_recipe
    from inspector.records.replay import replay, stored_boards
    from inspector.runtime.workers import Workers
    from inspector.vision.pipeline import Inspector

    output.start_logging()
    compile_once()
    pitch = settings.image.pitch
    inspector = Inspector(pitch, Workers(settings.line.workers), load_line_recipe(recipe, pitch))
    records, replayed, flipped, errors = Path(settings.records.folder), 0, 0, 0
    for board in replay(records, stored_boards(records, judged_by, last), inspector):
        if isinstance(board, InputError):
            output.error(board)
            errors += 1
            continue
        replayed, flipped = replayed + 1, flipped + board.flipped
        if json:
            output.print_json(board)
        elif board.flipped or board.against_correction:
            said = f" It was labelled {board.corrected}." if board.corrected else ""
            words = f"{board.was} by {board.was_recipe}, now {board.verdict}"
            line = Text.assemble(f"Board {board.board_id}: ", (words, "bold"), f": {board.reason}.")
            output.out.print(line + said, soft_wrap=True)
    (output.aside if json else output.out).print(
        f"{flipped} of {replayed} stored boards would flip with {inspector.recipe.name}."
    )
    raise typer.Exit(2 if errors else 0)
