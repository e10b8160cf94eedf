"""Commands that work on a line's records."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from inspector.cli.commands.options import Config, Json, Records


def console(
    config: Config = None,
    records: Records = None,
    listen: Annotated[str | None, Option(metavar="HOST:PORT", show_default="as configured")] = None,
) -> None:
    """Serve the operator's pages."""
    from inspector.cli.console import run_console
    from inspector.config import load_settings

    run_console(load_settings(config, records), listen)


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
    from inspector.cli.records import recorded_line, report_period

    if out.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("the --out file's name must end in .html.")
    report_period(recorded_line(config, records), shift, start, end, recipe, out)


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
