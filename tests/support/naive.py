"""Slow, plain twins of the kernels. They import nothing from the code that they check."""

import numpy as np


def gldm(levels, count=16):
    matrix = np.zeros((count, count), int)
    rows, columns = levels.shape
    for y, x in np.ndindex(rows, columns):
        for down, right in (0, 1), (1, 1), (1, 0), (1, -1):
            if y + down < rows and 0 <= x + right < columns:
                matrix[levels[y, x], levels[y + down, x + right]] += 1
    return matrix + matrix.T


def entropy(p):
    return -sum(each * np.log(each) for each in np.ravel(p) if each > 0)


def gldm_features(matrix):
    p = matrix / matrix.sum()
    i, j = np.indices(p.shape)
    mean = (p * i).sum()
    variance = (p * (i - mean) ** 2).sum()
    dissimilarity = (p * abs(i - j)).sum()
    marginal = p.sum(axis=0)
    independent = np.outer(marginal, marginal)
    cross = -(p[p > 0] * np.log(independent[p > 0])).sum()
    return {
        "mean": mean,
        "variance": variance,
        "contrast": (p * (i - j) ** 2).sum(),
        "dissimilarity": dissimilarity,
        "homogeneity": (p / (1 + (i - j) ** 2)).sum(),
        "correlation": (p * (i - mean) * (j - mean)).sum() / variance if variance else 1,
        "cluster_shade": (p * (i + j - 2 * mean) ** 3).sum(),
        "cluster_prominence": (p * (i + j - 2 * mean) ** 4).sum(),
        "energy": (p**2).sum(),
        "max_probability": p.max(),
        "entropy": entropy(p),
        "sum_entropy": entropy(np.bincount((i + j).ravel(), p.ravel())),
        "difference_entropy": entropy(np.bincount(abs(i - j).ravel(), p.ravel())),
        "difference_variance": (p * (abs(i - j) - dissimilarity) ** 2).sum(),
        "information_correlation": (entropy(p) - cross) / entropy(marginal) if variance else 0,
    }


def lbp_histogram(tile, radius):
    angles = np.arange(8) * np.pi / 4
    circle = [(round(radius * np.sin(a)), round(radius * np.cos(a))) for a in angles]
    counts = np.zeros(10)
    for y in range(radius, len(tile) - radius):
        for x in range(radius, len(tile) - radius):
            bits = [int(tile[y + down, x + right] >= tile[y, x]) for down, right in circle]
            changes = sum(bits[k] != bits[k - 1] for k in range(8))
            counts[sum(bits) if changes <= 2 else 9] += 1
    return counts / counts.sum()


def cells(image):
    """Indexed [row, column, pixel]."""
    padded = np.pad(image, [(0, -size % 4) for size in image.shape], "reflect")
    blocks = padded.reshape(len(padded) // 4, 4, -1, 4).swapaxes(1, 2)
    return blocks.reshape(*blocks.shape[:2], 16)


def ridges(image, along, flank):
    """Dark and bright ridge strength of each cell."""
    padded = np.pad(image.astype(int), [(8, 8 - size % -4) for size in image.shape], "reflect")
    line = sum(np.roll(padded, np.multiply(along, k), (0, 1)) for k in range(-2, 3))
    one, other = (np.roll(line, np.multiply(flank, k), (0, 1)) for k in (-1, 1))
    both = np.minimum(one, other) - line, line - np.maximum(one, other)
    return [np.maximum(cells(each[8:-8, 8:-8]).max(axis=2), 0) for each in both]


def paths(strength, steps, reach):
    roots = np.pad(np.sqrt(strength), 2 * reach)
    ends = []
    for way in (1, -1):
        best = roots
        for _ in range(reach):
            best = roots + np.max([np.roll(best, way * step, (0, 1)) for step in steps], axis=0)
        ends.append(best)
    mean = np.minimum((ends[0] + ends[1] - roots) / (2 * reach + 1), 1.4 * roots)
    return mean[2 * reach : -2 * reach, 2 * reach : -2 * reach] ** 2
