"""`inspector evaluate`"""

from functools import partial
from pathlib import Path

import typer
from rich import box
from rich.table import Table

from inspector.cli import output
from inspector.cli.teach import teach_files
from inspector.config import Pitch
from inspector.errors import InputError
from inspector.evaluation.figures import add_up
from inspector.evaluation.labelled import Case, find_sets
from inspector.evaluation.report import render_report
from inspector.evaluation.trial import Trial, try_case
from inspector.images import printable
from inspector.recipes.storage import first_rules
from inspector.scoring.board import Inspector
from inspector.scoring.recipe import Recipe
from inspector.texture.workers import Workers


def evaluate_folder(
    folder: Path,
    report: Path,
    recipe: Recipe | None,
    false_rejects: float,
    pitch: Pitch,
    json: bool,
) -> None:
    """With no recipe, each set is taught one of its own."""
    output.start_logging()
    workers, trials, unusable = Workers(), [], 0
    for labelled in find_sets(folder):
        own = recipe
        if own is None:
            if not labelled.train:
                raise InputError(
                    f"{labelled.folder / 'train/good'} holds no images. Add some, or use --untaught."
                )
            lesson = teach_files(labelled.train, pitch, false_rejects, workers)
            own = Recipe(printable(Path(labelled.folder.name)), lesson.model, first_rules(lesson))
            unusable += len(lesson.unreadable)
        with output.progress_bar() as progress:
            attempt = partial(_attempt, inspector=Inspector(pitch, recipe=own))
            outcomes = workers.each(attempt, labelled.test)
            tried = list(progress.track(outcomes, len(labelled.test), description="Scoring"))
        trials += [trial for trial in tried if trial]
        unusable += tried.count(None)

    figures = add_up(trials, printable(folder), recipe != Recipe())
    if json:
        output.print_json(figures)
    else:
        for title, heading, rows in figures.tables():
            table = Table(*heading, box=box.SIMPLE_HEAD)
            for row in rows:
                table.add_row(*row)
            output.out.print(title, style="bold")
            output.out.print(table)
    try:
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_text(render_report(figures, trials), "utf-8")
    except OSError as error:
        raise InputError(
            f"cannot write {report}: {error.strerror}. Choose another --report."
        ) from error
    output.aside.print(f"The report, with curves and the worst mistakes: {printable(report)}")
    raise typer.Exit(2 if unusable else 0)


def _attempt(case: Case, inspector: Inspector) -> Trial | None:
    try:
        return try_case(case, inspector)
    except InputError as error:
        output.error(error, case.path)
        return None
