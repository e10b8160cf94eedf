"""The `inspector` command."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer
from typer import Option

from inspector import __version__
from inspector.cli.commands import files, line, plc, records
from inspector.cli.commands.calibrate import calibrate
from inspector.cli.encoding import print_in_any_locale
from inspector.cli.help import PlainCommand, PlainGroup
from inspector.runtime.errors import InputError, LineError
from inspector.runtime.processes import tune_process

app = typer.Typer(
    cls=PlainGroup, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)
_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "The line": (line.demo, line.run, plc.plc, plc.keys, calibrate, line.doctor),
    "Image files": (
        files.inspect,
        files.teach,
        files.rules,
        files.train,
        files.classify,
        files.evaluate,
        files.simulate,
    ),
    "The records": (records.console, records.user, records.report, records.replay),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(cls=PlainCommand, rich_help_panel=panel)(command)


def _version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_version, help="Print it.")] = False,
) -> None:
    """Inspect wood panels and timber, on a line or from image files."""


def main() -> None:
    tune_process()
    print_in_any_locale()
    try:
        app(prog_name="inspector")
    except (InputError, LineError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
