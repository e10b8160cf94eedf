"""`inspector doctor`"""

from pathlib import Path

import typer
from rich.table import Table
from rich.text import Text

from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.config import load_settings
from inspector.service.monitoring.doctor import examine

_STYLES = {"ok": "green", "warn": "yellow", "fail": "bold red"}


def run_doctor(config: Path | None, json: bool) -> None:
    output.start_logging()
    compile_once()
    checks = list(examine(load_settings(config)))
    table = Table("", "Check", "Finding", box=None, pad_edge=False)
    for each in checks:
        if json:
            output.print_json(each)
        words = Text.assemble(each.finding, (each.remedy and f"\n{each.remedy}", "bold"))
        table.add_row(Text(each.state.upper(), _STYLES[each.state]), Text(each.check), words)
    if not json:
        output.out.print(table)
    raise typer.Exit(any(each.state == "fail" for each in checks))
