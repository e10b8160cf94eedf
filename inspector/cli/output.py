"""Results go to stdout, everything else to stderr. Users' text is never read as markup."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel
from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from inspector.protocol.messages import Result
from inspector.runtime.systemd import journal_handler

out = Console(markup=False, emoji=False, highlight=False)
aside = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


class _Aside(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        aside.print(self.format(record), style="yellow" if record.levelno > logging.INFO else None)


def start_logging(level: int = logging.WARNING) -> None:
    logging.basicConfig(level=level, format="%(message)s", handlers=[journal_handler() or _Aside()])


def error(problem: object, file: Path | None = None) -> None:
    """Report one bad file among many."""
    named = file is None or str(file) in str(problem)
    aside.print(f"Error: {problem}" if named else f"Error: {file}: {problem}", style="red")


def progress_bar() -> Progress:
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    return Progress(*columns, console=aside, transient=True, disable=not aside.is_terminal)


@contextmanager
def stages() -> Iterator[Callable[[str, float | None], None]]:
    """A bar that is told each stage's name, and the share done if that is known."""
    with Progress(console=aside, transient=True, disable=not aside.is_terminal) as progress:

        def show(text: str, share: float | None) -> None:
            if [task.description for task in progress.tasks] != [text]:
                for task in progress.task_ids:
                    progress.remove_task(task)
                progress.add_task(text, total=None if share is None else 1)
            progress.update(progress.task_ids[0], completed=share)

        yield show


def print_tables(tables: Iterable[tuple[str, list[str], list[list[str]]]]) -> None:
    for title, heading, rows in tables:
        table = Table(*heading, box=box.SIMPLE_HEAD)
        for row in rows:
            table.add_row(*map(Text, row))
        out.print(title, style="bold")
        out.print(table)


def print_json(message: BaseModel) -> None:
    sys.stdout.buffer.write(message.model_dump_json().encode() + b"\n")
    sys.stdout.flush()


def verdict_word(result: Result) -> Text:
    style = "yellow" if result.fault else "green" if result.verdict == "accept" else "red"
    return Text(result.verdict.upper(), f"bold {style}")


def score_text(result: Result) -> str:
    return "fault" if result.fault else f"{result.score:.2f}"
