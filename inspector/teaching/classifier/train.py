"""Train the classifier: the default, or the melamine paper's method as it was published."""

import itertools
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.svm import SVC

from inspector.runtime.arrays import Floats, Ints
from inspector.runtime.errors import InputError
from inspector.runtime.workers import Workers
from inspector.teaching.classifier.crops import Crop
from inspector.vision.classification.appearance import GROUP_COLUMNS, Appearance, learn_appearance
from inspector.vision.classification.classifier import UNKNOWN, Classifier, describe_crops, is_clear
from inspector.vision.classification.histograms import Histograms
from inspector.vision.classification.svm import Kernel, Svm, vote
from inspector.vision.kernels.circular_lbp import METHODS, Method

LEAST_PER_CLASS, MOST_CROPS, MOST_CLASSES = 4, 30_000, 50
_FOLDS = 4
_AXES = 200
_PAPER_SVMS: list[tuple[Kernel, float]] = [
    ("linear", 1.0),
    ("rbf", 0.001),
    ("rbf", 0.0001),
    ("poly", 0.001),
    ("poly", 0.0001),
]
_PAPER_COSTS = (1, 10, 100, 120, 150)

Progress = Callable[[str], None]
warnings.filterwarnings("ignore", category=ConvergenceWarning)


@dataclass(frozen=True)
class PaperGrid:
    """The LBP settings to search. The defaults are the melamine paper's Table 2."""

    methods: Sequence[Method] = METHODS
    points: Sequence[int] = (8, 13, 18)
    radii: Sequence[float] = (3, 8)


@dataclass(frozen=True)
class Training:
    classifier: Classifier
    truths: list[str]  # of crops that were held out,
    guesses: list[str]  # and what they were taken for
    settings: str


def train_default(
    crops: Sequence[Crop], workers: Workers, progress: Progress = lambda _: None
) -> Training:
    kinds, labels = _labels(crops)
    progress("Learning textons")
    appearance = learn_appearance([crop.pixels for crop in crops])
    progress(f"Describing {len(labels)} crops")
    features = describe_crops(appearance, [crop.pixels for crop in crops], workers)
    if (np.ptp(features, axis=0) < 1e-3).all():
        raise InputError("all of these crops look the same. Use samples that show their defects.")
    progress("Fitting, and checking on crops that were held out")
    folds = _folds(crops, labels)
    parts = [folds != fold for fold in range(_FOLDS + 1)]  # the last holds nothing out
    *checks, svm = workers.map(lambda part: _fit_default(features[part], labels[part]), parts)
    held_out = [check.margins(features[~part]) for check, part in zip(checks, parts, strict=False)]
    margins, distances_sq = (np.concatenate(each) for each in zip(*held_out, strict=True))
    truths = np.concatenate([labels[~part] for part in parts])
    settings = f"RBF SVM with {len(svm.vectors)} support vectors"
    return _finish(crops, kinds, appearance, svm, truths, margins, distances_sq, settings)


def train_as_published(
    crops: Sequence[Crop], grid: PaperGrid, workers: Workers, progress: Progress = lambda _: None
) -> Training:
    """A quarter is kept for validation, and the rest under-sampled to the rarest class."""
    kinds, labels = _labels(crops)
    random, folds = np.random.default_rng(0), _folds(crops, labels)
    pools = [np.flatnonzero((labels == kind) & (folds > 0)) for kind in range(len(kinds))]
    fitted = np.concatenate([random.permutation(pool)[: min(map(len, pools))] for pool in pools])
    checked = np.flatnonzero(folds == 0)
    images = [crops[at].pixels for at in (*fitted, *checked)]
    settings = [
        Histograms(*each) for each in itertools.product(grid.methods, grid.points, grid.radii)
    ]

    def search(finest: Histograms) -> tuple[float, Histograms, Svm, float, tuple[Floats, Floats]]:
        shares, best = finest.describe(images), None
        for histograms in (finest, replace(finest, interval=32)):
            known, unseen = np.split(histograms.coarsened(shares), [len(fitted)])
            for (kernel, gamma), cost in itertools.product(_PAPER_SVMS, _PAPER_COSTS):
                svm = _fit(known, labels[fitted], np.eye(known.shape[1]), kernel, gamma, cost, None)
                outcome = svm.margins(unseen)
                f = f1_score(labels[checked], vote(outcome[0])[0], average="macro")
                if best is None or f > best[0]:
                    best = f, histograms, svm, cost, outcome
        assert best is not None
        return best

    results = []
    for result in workers.each(search, settings):
        results.append(result)
        top = max(each[0] for each in results)
        progress(f"LBP setting {len(results)} of {len(settings)}; best macro F {top:.3f}")
    _, found, svm, cost, (margins, distances_sq) = max(results, key=lambda each: each[0])
    chosen = (
        f"{found.method} LBP, {found.points} points, radius {found.radius:g}, bins of "
        f"{found.interval}; {svm.kernel} SVM, C = {cost}"
        + ("" if svm.kernel == "linear" else f", gamma = {svm.gamma:g}")
    )
    return _finish(crops, kinds, found, svm, labels[checked], margins, distances_sq, chosen)


def _labels(crops: Sequence[Crop]) -> tuple[list[str], Ints]:
    kinds, labels, counts = np.unique(
        [crop.kind for crop in crops], return_inverse=True, return_counts=True
    )
    if len(kinds) < 2 or all(map(is_clear, kinds)):
        raise InputError(
            "training needs two or more classes, one of them a defect, and found "
            f"{', '.join(kinds) or 'none'}. Make a "
            f"folder for each, with {LEAST_PER_CLASS} or more images."
        )
    if len(labels) > MOST_CROPS or len(kinds) > MOST_CLASSES:
        raise InputError(f"the limit is {MOST_CROPS} crops in {MOST_CLASSES} classes. Use fewer.")
    for word in {UNKNOWN, "any"} & set(kinds):
        raise InputError(f"grading rules give {word!r} a meaning of its own. Rename that class.")
    if counts.min() < LEAST_PER_CLASS:
        raise InputError(
            f"{kinds[counts.argmin()]} needs {LEAST_PER_CLASS} or more crops. Add some."
        )
    return kinds.tolist(), labels


def _folds(crops: Sequence[Crop], labels: Ints) -> Ints:
    """Runs of neighbouring files, as those often show the same board."""
    folds, sources = np.empty(len(labels), np.int64), np.array([crop.source for crop in crops])
    for label in np.unique(labels):
        mine = np.flatnonzero(labels == label)
        names, rank = np.unique(sources[mine], return_inverse=True)
        enough = len(names) >= _FOLDS
        folds[mine] = rank * _FOLDS // len(names) if enough else np.arange(len(mine)) % _FOLDS
    return folds


def _standard(features: Floats) -> tuple[Floats, Floats]:
    return features.mean(axis=0, dtype=np.float64), features.std(axis=0, dtype=np.float64) + 1e-3


def _fit_default(features: Floats, labels: Ints) -> Svm:
    centre, spread = _standard(features)
    counts = np.bincount(labels)
    weights = dict(enumerate((counts.mean() / counts) ** 0.5))
    projection = _metric((features - centre) / spread, labels)
    return _fit(features, labels, projection, "rbf", 0.5, 3, weights)


def _metric(standard: Floats, labels: Ints) -> Floats:
    """Stretch what tells the classes apart, and shrink what varies within them."""
    means = np.array([standard[labels == kind].mean(axis=0) for kind in range(labels.max() + 1)])
    within = standard - means[labels]
    group = np.repeat(GROUP_COLUMNS, GROUP_COLUMNS) ** -0.25  # or the widest group would decide
    scale = group * (means.var(axis=0) / (within.var(axis=0) + 1e-3) + 0.02) ** 0.3
    variances, axes = np.linalg.eigh(np.cov((within * scale).T))
    usual = variances.mean() + 1e-3
    white = axes / np.sqrt(np.abs(variances) + 0.3 * usual)
    telling = np.linalg.svd((means - means.mean(axis=0)) * scale @ white, full_matrices=False)[2]
    parts = (axes * (np.abs(variances) + 2 * usual) ** -0.25)[:, -_AXES:], white @ telling[:-1].T
    sized = [part / np.sqrt((standard * scale @ part).var(axis=0).sum() + 1e-2) for part in parts]
    return np.asarray(scale[:, None] * np.hstack([0.8**0.5 * sized[0], 0.2**0.5 * sized[1]]))


def _fit(
    features: Floats,
    labels: Ints,
    projection: Floats,
    kernel: Kernel,
    gamma: float,
    cost: float,
    class_weights: dict[int, float] | None,
) -> Svm:
    centre, spread = _standard(features)
    # Rounded to 16 bits before the fit, so that a model's file is small and loses nothing.
    projection = projection.astype(np.float16).astype(np.float32)
    points = ((features - centre) / spread @ projection).astype(np.float16).astype(np.float32)
    fit = SVC(C=cost, kernel=kernel, gamma=gamma, class_weight=class_weights, max_iter=100_000)
    fit.fit(points, labels)
    owners, pairs = labels[fit.support_], np.triu_indices(len(fit.classes_), 1)
    weights = [
        fit.dual_coef_[second - 1] * (owners == first) + fit.dual_coef_[first] * (owners == second)
        for first, second in zip(*pairs, strict=True)
    ]
    sign = -1 if len(fit.classes_) == 2 else 1  # scikit-learn turns the only pair round
    matrix = (sign * np.array(weights).T).astype(np.float32)
    vectors, intercepts = points[fit.support_], sign * fit.intercept_
    return Svm(kernel, gamma, centre, spread, projection, vectors, matrix, intercepts)


def _finish(
    crops: Sequence[Crop],
    kinds: list[str],
    features: Appearance | Histograms,
    svm: Svm,
    truths: Ints,
    margins: Floats,
    distances_sq: Floats,
    settings: str,
) -> Training:
    guesses, least = vote(margins)
    # One made-up case of each outcome keeps the fit finite when nothing went wrong.
    odds = LogisticRegression(alpha=0.1).fit(
        np.r_[least, 0, 0][:, None], np.r_[guesses == truths, 0, 1]
    )
    clear = [crop.pixels.size for crop in crops if is_clear(crop.kind)]
    classifier = Classifier(
        tuple(kinds),
        features,
        svm,
        (max(0.0, float(odds.coef_[0, 0])), float(odds.intercept_[0])),
        1.5 * float(np.quantile(distances_sq, 0.99)) + 1e-6,
        int(np.clip(np.median(clear or [0]) ** 0.5, 32, 60)),
    )
    return Training(
        classifier, [kinds[at] for at in truths], [kinds[at] for at in guesses], settings
    )
