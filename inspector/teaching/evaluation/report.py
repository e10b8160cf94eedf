"""The evaluation as one HTML file that needs nothing else."""

import base64
import io
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import jinja2
import numpy as np
from PIL import Image as Pillow

from inspector.protocol.messages import Defect
from inspector.runtime.arrays import Floats, Image
from inspector.runtime.images import printable, read_grey
from inspector.teaching.evaluation.confusion import Confusion, Example
from inspector.teaching.evaluation.figures import Figures, roc_curve, scores_of
from inspector.teaching.evaluation.trial import Trial
from inspector.vision.classification.classifier import crop_around
from inspector.vision.findings.pictures import annotate

_WORST = 8
_EXAMPLES, _EXAMPLE_PX = 6, 110
_WIDTH, _HEIGHT, _LEFT, _TOP = 400, 250, 52, 12
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)


def render_report(figures: Figures, trials: Sequence[Trial]) -> str:
    ranked = sorted(trials, key=lambda trial: trial.result.score)
    misses = [trial for trial in ranked if trial.defective][:_WORST]
    alarms = [trial for trial in reversed(ranked) if not trial.defective][:_WORST]
    return _TEMPLATES.get_template("report.html").render(
        title=f"{figures.source}, {'taught' if figures.taught else 'untaught'}",
        tables=figures.tables(),
        curves=_curves(*scores_of(trials)),
        examples=_examples(_named_defects(trials) if figures.naming else []),
        galleries=[
            ("The defective images that score lowest", map(_figure, misses)),
            ("The good images that score highest", map(_figure, alarms)),
        ],
    )


def render_naming_report(source: str, confusion: Confusion, examples: Sequence[Example]) -> str:
    page = _TEMPLATES.get_template("report.html")
    return page.render(title=source, tables=confusion.tables("Kinds"), examples=_examples(examples))


def _named_defects(trials: Sequence[Trial]) -> list[Example]:
    def cut(trial: Trial, defect: Defect) -> Image:
        image = read_grey(trial.case.path)
        return crop_around(image, defect.box_px, (0, 0, image.shape[1], len(image)))

    return [
        Example(true, defect.kind, partial(cut, trial, defect))
        for trial in trials
        for true, defect in trial.namings
    ]


def _examples(examples: Sequence[Example]) -> list[tuple[str, str, int, list[str]]]:
    """For each cell of the confusion matrix: the right ones, then the commonest mistakes."""
    cells = defaultdict(list)
    for example in examples:
        cells[example.true, example.named].append(example)
    rows = []
    for true, named in sorted(cells, key=lambda at: (at[0], at[0] != at[1], -len(cells[at]))):
        some = cells[true, named]
        shown = some[:: -(-len(some) // _EXAMPLES)]
        rows.append((true, named, len(some), [_picture(one.read(), _EXAMPLE_PX) for one in shown]))
    return rows


def _picture(pixels: Image, most_px: int) -> str:
    picture, jpeg = Pillow.fromarray(pixels), io.BytesIO()
    picture.thumbnail((most_px, most_px))
    picture.save(jpeg, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


def _curves(good: Floats, bad: Floats) -> str:
    shares = {at: f"{at:.0%}" for at in (0, 0.25, 0.5, 0.75, 1)}
    false_rejects, recall = roc_curve(good, bad)
    # Roots spread out the few percent that matter.
    roc = _chart(
        {"#1f62b0": (np.sqrt(false_rejects), recall)},
        {at**0.5: f"{at:.0%}" for at in (0, 0.01, 0.05, 0.2, 0.5, 1)},
        shares,
        float(np.mean(good > 1)) ** 0.5,
        "Recall against false rejects. The dashed line is the recipe's threshold.",
    )
    place = np.linspace(0, 1, 200)
    thresholds = 2 ** (4 * place - 2)
    over = [(scores[:, None] > thresholds).mean(axis=0) for scores in (good, bad)]
    return roc + _chart(
        {"#197d3c": (place, over[0]), "#d72323": (place, over[1])},
        {at / 4: f"{2 ** (at - 2):g}" for at in range(5)},
        shares,
        0.5,
        "The share of images over each score: good (green, left) and defective (red, right).",
    )


def _chart(
    lines: dict[str, tuple[Floats, Floats]],
    x_ticks: dict[float, str],
    y_ticks: dict[float, str],
    threshold_at: float,
    caption: str,
) -> str:
    """Both axes run from 0 to 1."""
    parts, bottom, right = [], _TOP + _HEIGHT, _LEFT + _WIDTH
    for at, text in x_ticks.items():
        x = _LEFT + at * _WIDTH
        parts.append(f'<path d="M{x:.0f} {_TOP}V{bottom}" stroke="#dde1e5"/>')
        parts.append(f'<text x="{x:.0f}" y="{bottom + 16}" text-anchor="middle">{text}</text>')
    for at, text in y_ticks.items():
        y = bottom - at * _HEIGHT
        parts.append(f'<path d="M{_LEFT} {y:.0f}H{right}" stroke="#dde1e5"/>')
        parts.append(f'<text x="{_LEFT - 6}" y="{y + 4:.0f}" text-anchor="end">{text}</text>')
    dashed = f"M{_LEFT + threshold_at * _WIDTH:.0f} {_TOP}V{bottom}"
    parts.append(f'<path d="{dashed}" stroke="#1d2329" stroke-dasharray="4"/>')
    for colour, (xs, ys) in lines.items():
        points = zip(_LEFT + xs * _WIDTH, bottom - ys * _HEIGHT, strict=True)
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        parts.append(f'<polyline points="{path}" stroke="{colour}"/>')
    svg = f'<svg viewBox="0 0 {right + 20} {bottom + 24}" role="img">{"".join(parts)}</svg>'
    return f"<figure>{svg}<figcaption>{caption}</figcaption></figure>"


def _figure(trial: Trial) -> tuple[str, str]:
    image = read_grey(trial.case.path)
    picture = _picture(annotate(image, trial.result, trial.case.mask(image.shape)), 1200)
    return picture, f"Score {trial.result.score:.2f}: {printable(trial.case.path)}"
