"""`inspector teach`"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import typer

from inspector.cli import output
from inspector.cli.recipes import Naming
from inspector.config import Pitch
from inspector.errors import InputError
from inspector.images import find_images, printable, read_grey
from inspector.recipes.samples import Sample
from inspector.recipes.storage import RULES, check_target, newest_classifier, save_recipe
from inspector.recipes.teach import Lesson, teach
from inspector.scoring.recipe import Recipe
from inspector.scoring.rules import Rules
from inspector.texture.workers import Workers
from inspector.typed_toml import read_toml

_WIDE_TONE = 0.6


def teach_recipe(
    paths: list[Path], out: Path, false_rejects: float, pitch: Pitch, naming: Naming
) -> None:
    output.start_logging()
    check_target(out)
    if naming.classifier is None and (kept := newest_classifier(out))[0]:
        naming = Naming(*kept)
        output.aside.print("The last version's classifier and scoring are kept.")
    if (out / RULES).exists():  # now, or the new version could not be used
        Recipe(rules=read_toml(out / RULES, Rules), classifier=naming.classifier).check_rules(
            str(out / RULES)
        )
    lesson = teach_files(find_images(paths), pitch, false_rejects, Workers(), naming)
    had_rules = (out / RULES).exists()
    name = save_recipe(lesson, out, naming.classifier)
    low, high = lesson.false_rejects
    kind = (
        "They share a print, which is now its template."
        if lesson.model.template
        else ("They share no print, so their texture alone is the model.")
    )
    if naming.scores_tiles:
        kind = "The SVM scores every tile."
    for line in (
        f"Taught {name} from {lesson.boards} good boards. {kind}",
        f"Good boards expected to score over 1: {low:.2%} to {high:.1%} (90% interval; "
        f"{100 * false_rejects:g}% asked for). More boards narrow this.",
        f"{'Kept the' if had_rules else 'Wrote'} grading rules in {printable(out / RULES)}.",
    ):
        output.out.print(line, soft_wrap=True)
    raise typer.Exit(2 if lesson.unreadable else 0)


def teach_files(
    files: Iterable[Path | InputError],
    pitch: Pitch,
    false_rejects: float,
    workers: Workers,
    naming: Naming,
) -> Lesson:
    samples = []
    for file in files:
        if isinstance(file, InputError):
            raise file
        samples.append(Sample(printable(file), partial(read_grey, file)))
    with output.aside.status("Teaching") as status:
        lesson = teach(
            samples,
            pitch,
            false_rejects,
            workers,
            status.update,
            naming.classifier if naming.scores_tiles else None,
        )
    for problem in lesson.unreadable:
        output.error(problem)
    for name, why in lesson.left_out.items():
        output.aside.print(f"Left out {name}: {why}", style="yellow")
    if (allowed := lesson.model.look.tone_allowed) > _WIDE_TONE:
        output.aside.print(
            f"These boards differ so much in tone that one {np.expm1(allowed):.0%} lighter than "
            "usual will pass. If they are of several decors, teach each on its own.",
            style="yellow",
        )
    if naming.scores_tiles and lesson.model.norms.channels["svm"].centre > 0:
        output.aside.print(
            "The model sees defects on most of these good boards, so the threshold is high and it "
            "will miss real ones. Train it on tiles of this decor, or use --scoring fmcd.",
            style="yellow",
        )
    return lesson
