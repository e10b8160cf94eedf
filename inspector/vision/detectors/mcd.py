"""The minimum covariance determinant (MCD): a centre and scatter that outliers cannot drag.

This is FAST-MCD (Rousseeuw and Van Driessen, 1999). Starts are tried on a sample of the rows and
the best are concentrated on all of them. The "random" starts come from a fixed seed, and their
number from the problem's size, so the same data always gives the same fit.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, chdtri

from inspector.runtime.arrays import Flags, Floats, Ints
from inspector.runtime.compiling import kernel

_SAMPLE_ROWS = 400
_START_BUDGET = 2_000_000  # rows x columns² x starts
_MAX_STARTS = 1500
_MAX_STEPS = 40
_CONVERGED = 1e-4  # gain in log determinant
_RIDGE = 1e-9  # of a feature's spread, squared: keeps an exact fit invertible
_BLOCK = 256  # rows whose features fit in the first-level cache


@dataclass(frozen=True)
class Gaussian:
    centre: Floats
    covariance: Floats

    def distance_sq(self, rows: Floats) -> Floats:
        """Squared Mahalanobis distance of each row."""
        out = np.empty(len(rows))
        lower = np.linalg.cholesky(self.covariance)
        _distances(np.ascontiguousarray(rows.T, np.float64), self.centre, lower, out)
        return out


def best_subset(rows: Floats, size: int, floor: Floats | float = 0.0) -> Flags:
    """Flag the `size` rows whose covariance has the smallest determinant that we can find.

    `floor` is a standard deviation per feature that is added to every candidate's own.
    """
    if not np.isfinite(rows).all():
        raise ValueError("the features hold NaN or infinity")
    count, width = rows.shape
    if not width < size <= count:
        raise ValueError(f"a subset of {size} needs more rows than features, and {count} at most")
    random = np.random.default_rng(0)
    picked = np.sort(random.permutation(count)[:_SAMPLE_ROWS])
    columns = np.ascontiguousarray((rows - np.median(rows[picked], axis=0)).T, np.float64)
    sample = np.ascontiguousarray(columns[:, picked])
    variance_floor = _variance_floor(rows, floor)

    starts = _starts(sample, variance_floor, random)
    sample_size = max(width + 1, round(size * len(picked) / count))
    log_dets = _concentrate(sample, starts, sample_size, variance_floor, 3)
    finalists = starts[np.argsort(log_dets, kind="stable")[: max(3, len(starts) // 20)]]
    log_dets = _concentrate(sample, finalists, sample_size, variance_floor, _MAX_STEPS)
    if count > len(picked):
        on_all = np.zeros((len(finalists), count), np.bool_)
        on_all[:, picked] = finalists
        log_dets = _concentrate(columns, on_all, size, variance_floor, 2)
        finalists = on_all[[np.argmin(log_dets)]]
        log_dets = _concentrate(columns, finalists, size, variance_floor, _MAX_STEPS)
    subset: Flags = finalists[np.argmin(log_dets)]
    return subset


def fit_mcd(rows: Floats, support: float = 0.75, floor: Floats | float = 0.0) -> Gaussian:
    """The MCD of a share `support` of the rows, scaled to be consistent for Gaussian data."""
    count, width = rows.shape
    size = min(count, max(round(support * count), 2 * width))
    kept = rows[best_subset(rows, size, floor)]
    consistency = size / count / chdtr(width + 2, chdtri(width, 1 - size / count))
    covariance = np.atleast_2d(np.cov(kept.T, bias=True)) * consistency
    return Gaussian(kept.mean(axis=0), covariance + np.diag(_variance_floor(rows, floor)))


def _variance_floor(rows: Floats, floor: Floats | float) -> Floats:
    some = rows[:: max(1, len(rows) // _SAMPLE_ROWS)]
    low, high = np.quantile(some, (0.25, 0.75), axis=0)
    spread = np.where(high > low, high - low, np.maximum(np.abs(high), 1.0) * 1e-3)
    return np.asarray(np.square(floor) + _RIDGE * spread**2)


def _starts(sample: Floats, variance_floor: Floats, random: np.random.Generator) -> Flags:
    """Subsets to start from: all rows, the half nearest the median, and many small ones."""
    width, count = sample.shape
    small = int(np.clip(_START_BUDGET // (count * width * width), 8, _MAX_STARTS))
    scaled = sample / np.sqrt(np.median(sample**2, axis=1) + variance_floor)[:, None]
    # With many features a random subset is seldom clean; a row's nearest neighbours often are.
    seeds = np.vstack([np.zeros(width), scaled.T[random.integers(count, size=small // 2)]])
    apart = (scaled**2).sum(axis=0) - 2 * seeds @ scaled
    near = apart.argsort(axis=1, kind="stable")[:, : max(width + 1, count // 3)]
    elemental = random.random((small - small // 2, count)).argsort(axis=1)[:, : width + 1]
    starts = np.zeros((small + 2, count), np.bool_)
    starts[0] = True
    np.put_along_axis(starts[1 : 1 + len(near)], near, True, axis=1)
    np.put_along_axis(starts[1 + len(near) :], elemental, True, axis=1)
    return starts


@kernel
def _concentrate(
    columns: Floats, subsets: Flags, size: int, variance_floor: Floats, steps: int
) -> Floats:
    """Apply C-steps to each subset in place; return their log determinants."""
    width, count = columns.shape
    log_dets = np.empty(len(subsets))
    sums, products = np.empty(width), np.empty((width, width))
    centre, lower = np.empty(width), np.zeros((width, width))
    distances, scratch = np.empty(count), np.empty(count)
    changed, signs = np.empty(count, np.int64), np.empty(count)
    for which in range(len(subsets)):
        subset = subsets[which]
        members = 0
        for i in range(count):
            changed[members], signs[i] = i, 1.0
            members += subset[i]
        sums.fill(0.0)
        products.fill(0.0)
        _accumulate(columns, changed[:members], signs, sums, products)
        _factorise(sums, products, members, variance_floor, centre, lower)
        log_dets[which] = np.inf
        for _ in range(steps):
            _distances(columns, centre, lower, distances)
            limit, ties = _select(distances, size, scratch)
            # Few rows change sides in a step, so the sums are updated and not made anew.
            moved = 0
            for i in range(count):
                inside = distances[i] < limit
                if distances[i] == limit and ties > 0:
                    inside, ties = True, ties - 1
                changed[moved], signs[moved] = i, 1.0 if inside else -1.0
                moved += inside != subset[i]
                subset[i] = inside
            _accumulate(columns, changed[:moved], signs, sums, products)
            before = log_dets[which]
            log_dets[which] = _factorise(sums, products, size, variance_floor, centre, lower)
            if before - log_dets[which] < _CONVERGED:
                break
    return log_dets


@kernel
def _accumulate(columns: Floats, rows: Ints, signs: Floats, sums: Floats, products: Floats) -> None:
    width = len(columns)
    block = np.empty((width, _BLOCK))
    for start in range(0, len(rows), _BLOCK):
        some, sign = rows[start : start + _BLOCK], signs[start:]
        for a in range(width):
            total = 0.0
            for i in range(len(some)):
                block[a, i] = columns[a, np.uint64(some[i])]
                total += sign[i] * block[a, i]
            sums[a] += total
            for b in range(a + 1):
                total = 0.0
                for i in range(len(some)):
                    total += sign[i] * block[a, i] * block[b, i]
                products[a, b] += total


@kernel
def _factorise(
    sums: Floats, products: Floats, size: int, floor: Floats, centre: Floats, lower: Floats
) -> float:
    """Write the centre and the covariance's Cholesky factor; return the log determinant."""
    log_det = 0.0
    for a in range(len(sums)):
        centre[a] = sums[a] / size
        for b in range(a + 1):
            rest = products[a, b] / size - centre[a] * centre[b]
            for k in range(b):
                rest -= lower[a, k] * lower[b, k]
            if a == b:
                rest = max(rest, 0.0) + floor[a]
                lower[a, a] = np.sqrt(rest)
                log_det += np.log(rest)
            else:
                lower[a, b] = rest / lower[b, b]
    return log_det


@kernel
def _distances(columns: Floats, centre: Floats, lower: Floats, out: Floats) -> None:
    width, count = columns.shape
    white = np.empty((width, _BLOCK))
    out.fill(0.0)
    for start in range(0, count, _BLOCK):
        total = out[start : start + _BLOCK]
        for a in range(width):
            source, row, middle = columns[a, start:], white[a], centre[a]
            for i in range(len(total)):
                row[i] = source[i] - middle
            for b in range(a):
                weight, earlier = lower[a, b], white[b]
                for i in range(len(total)):
                    row[i] -= weight * earlier[i]
            scale = 1 / lower[a, a]
            for i in range(len(total)):
                row[i] *= scale
                total[i] += row[i] * row[i]


@kernel
def _select(values: Floats, rank: int, scratch: Floats) -> tuple[float, int]:
    """The rank-th smallest value, and how many equal to it are among the `rank` smallest."""
    source, count = values, len(values)
    while True:
        pivot = source[count // 2]
        below = equal = 0
        for i in range(count):
            below += source[i] < pivot
            equal += source[i] == pivot
        if equal == 0 or below < rank <= below + equal:  # nothing equals NaN
            return pivot, rank - below
        sign = 1.0 if rank <= below else -1.0
        if rank > below:
            rank -= below + equal
        kept = 0
        for i in range(count):
            value = source[i]
            scratch[np.uint64(kept)] = value
            kept += sign * value < sign * pivot
        source, count = scratch, kept


def robust_spread(values: Floats) -> tuple[Floats, Floats]:
    """The median of each column, and its deviation as the median absolute one estimates it."""
    centre = np.median(values, axis=0)
    return centre, 1.4826 * np.median(np.abs(values - centre), axis=0)
