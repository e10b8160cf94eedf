"""`inspector teach`"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import typer

from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.config import Pitch
from inspector.recipes.kept_labels import keep_labels
from inspector.recipes.more_boards import boards_to_join
from inspector.recipes.storage import (
    RULES,
    check_target,
    continued,
    existing_rules,
    save_recipe,
)
from inspector.recipes.taught_rules import sizes_added
from inspector.runtime.errors import InputError
from inspector.runtime.images import find_images, printable, read_grey
from inspector.runtime.workers import Workers
from inspector.teaching.good_boards import Method, Teaching, teach
from inspector.teaching.samples import Sample
from inspector.vision.grading.rules import Rules


def teach_recipe(
    paths: list[Path], out: Path, false_rejects: float, pitch: Pitch, method: Method, add: bool
) -> None:
    output.start_logging()
    compile_once()
    check_target(out)
    method, notes = continued(method, out, pitch)
    for note in notes:
        output.aside.print(note)
    if rules := existing_rules(out):  # checked now, or the new version could not be used
        rules.check_kinds(method.kinds, str(out / RULES))
    samples = samples_of(find_images(paths))
    if earlier := boards_to_join(samples, out, pitch, add):
        output.aside.print(f"{len(earlier)} boards of the last version are used too.")
    teaching = teach_samples(earlier + samples, pitch, false_rejects, Workers(), method, rules)
    name = save_recipe(teaching, out, method.classifier)
    if method.training.labelled:
        keep_labels(out, method.training.labelled)
    kind, *facts = teaching.summary()
    for line in (
        f"Taught {name} from {teaching.boards} good boards. {kind}",
        *facts,
        f"{'Kept the' if rules else 'Wrote'} grading rules in {printable(out / RULES)}.",
        *sizes_added(rules, existing_rules(out)),
    ):
        output.out.print(line, soft_wrap=True)
    raise typer.Exit(2 if teaching.unreadable else 0)


def samples_of(files: Iterable[Path | InputError]) -> list[Sample]:
    samples = []
    for file in files:
        if isinstance(file, InputError):
            raise file
        samples.append(Sample(printable(file), partial(read_grey, file)))
    return samples


def teach_samples(
    samples: list[Sample],
    pitch: Pitch,
    false_rejects: float,
    workers: Workers,
    method: Method,
    rules: Rules | None = None,
) -> Teaching:
    with output.stages() as progress:
        teaching = teach(samples, pitch, false_rejects, workers, progress, method, rules)
    for problem in teaching.unreadable:
        output.error(problem)
    for name, why in teaching.left_out.items():
        output.aside.print(f"Left out {name}: {why}", style="yellow")
    for warning in teaching.warnings:
        output.aside.print(warning, style="yellow")
    return teaching
