"""`inspector inspect` and `inspector classify`"""

from collections import Counter
from pathlib import Path

import typer
from rich.text import Text

from inspector import batch
from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.protocol.messages import Fault, Result
from inspector.recipes.model_file import load_model
from inspector.runtime.errors import InputError
from inspector.vision.cutting.yields import CutYield
from inspector.vision.pipeline import Inspector


def inspect_files(paths: list[Path], inspector: Inspector, maps: Path | None, json: bool) -> None:
    output.start_logging()
    compile_once()
    counts: Counter[str] = Counter()
    cut = CutYield()
    for path, result, problem in batch.inspect_files(paths, inspector, maps):
        if result:
            counts[result.verdict] += 1
            counts["crashed"] += result.fault is Fault.SCORING_ERROR
            cut += CutYield.of(result)
            _show(result, json)
        if problem:
            output.error(problem, path)
            counts["errors"] += 1
    if not json:
        errors = f", {counts['errors']} with an error" if counts["errors"] else ""
        output.out.print(f"{counts['accept']} accepted, {counts['reject']} rejected{errors}")
        if cut.boards:
            output.out.print(f"Cut from {cut.board_mm / 1000:.1f} m of boards: {cut.words}")
    raise typer.Exit(2 if counts["errors"] else 1 if counts["crashed"] else 0)


def _show(result: Result, json: bool) -> None:
    if json:
        output.print_json(result)
    else:
        score = output.score_text(result)
        rest = f" {result.grade or '-'} {score:>6}  {result.source}: {result.reason}"
        output.out.print(Text.assemble(output.verdict_word(result), rest), soft_wrap=True)
        if (cut := CutYield.of(result)).boards:
            pieces = (f"{p.grade} {p.from_mm:g}-{p.to_mm:g}" for p in result.pieces or ())
            listed = f": {', '.join(pieces)} mm" if cut.pieces else ""
            output.out.print(f"{'':17}{cut.words}{listed}", soft_wrap=True)


def classify_files(paths: list[Path], model: Path, json: bool) -> None:
    output.start_logging()
    compile_once()
    classifier, unusable = load_model(model), 0
    width = max(map(len, classifier.kinds))
    for each in batch.classify_files(paths, classifier):
        if isinstance(each, InputError):
            output.error(each)
            unusable += 1
        elif json:
            output.print_json(each)
        else:
            print(f"{each.kind:<{width}} {each.confidence:>4.0%}  {each.source}")
    raise typer.Exit(2 if unusable else 0)
