"""A small U-Net. Its shape is written once, for training and for inspection."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from inspector.runtime.arrays import Floats, Image
from inspector.runtime.workers import Workers
from inspector.vision.kernels.convolution import run_stages
from inspector.vision.kernels.stages import Plan

# Channels into and out of each 3 x 3 layer. About 1,000 multiplications for each pixel.
LAYERS = (4, 12), (12, 24), (24, 32), (32, 32), (32, 48), (48, 48), (48, 32), (32, 24), (24, 12)
# Its outputs: the log odds of a defect; the logarithm of that defect's contrast, as a multiple of
# the material's; and a logit for an unknown kind and for each labelled one.
DEFECT, STRENGTH, KINDS = 0, 1, slice(2, None)
CELL_PX = 4
_MOST_BAND_PX = 1280  # each further band costs as much as 100 rows
_BLACK_GREY = 16

Weights = dict[str, Any]


class Operations(NamedTuple):
    convolve: Callable[[Any, Any, Any, bool], Any]
    halved: Callable[[Any], Any]
    add_doubled: Callable[[Any, Any], Any]


def weight_shapes(kinds: int) -> dict[str, tuple[int, ...]]:
    outputs = KINDS.start + (kinds + 1 if kinds else 0)
    shapes: dict[str, tuple[int, ...]] = {
        "head": (LAYERS[-1][1], outputs),
        "head_biases": (outputs,),
    }
    for number, (into, out) in enumerate(LAYERS):
        shapes |= {f"weights_{number}": (3, 3, into, out), f"biases_{number}": (out,)}
    return shapes


def features(planes: Any, weights: Weights, do: Operations) -> Any:
    """From the planes of 2 x 2 px to the last layer's, which are of 4 x 4 px."""

    def layer(number: int, planes: Any, halve: bool = False) -> Any:
        return do.convolve(planes, weights[f"weights_{number}"], weights[f"biases_{number}"], halve)

    fine = layer(1, layer(0, planes, halve=True))
    middle = layer(3, layer(2, do.halved(fine)))
    coarse = layer(6, layer(5, layer(4, do.halved(middle))))
    return layer(8, do.add_doubled(fine, layer(7, do.add_doubled(middle, coarse))))


def log_greys(pixels: Image) -> Floats:
    """For each grey, its logarithm over the median's, which does not change with the light."""
    median = np.median(pixels[:: len(pixels) // 200 | 1, :: pixels.shape[1] // 200 | 1])
    return np.asarray(np.log((np.arange(256) + _BLACK_GREY) / (median + _BLACK_GREY)), np.float32)


def squashed(contrasts: Floats) -> Floats:
    """The network's input, from multiples of the material's contrast."""
    return np.asarray(1.5 * np.arcsinh(contrasts / 2), np.float32)


class Network(NamedTuple):
    contrast: float  # of its material: how much the logarithm of grey usually varies
    kinds: tuple[str, ...]  # none if it had no labels
    weights: Weights

    def outputs(self, pixels: Image, workers: Workers) -> Floats:
        """Indexed (output, row, column), for each cell of 4 x 4 px."""
        values, weights = squashed(log_greys(pixels) / self.contrast), self.weights
        plan = Plan()
        last = features(0, weights, Operations(plan.convolve, plan.halved, plan.add_doubled))
        plan.head(last, weights["head"], weights["head_biases"])
        flat, pixels = plan.weights(), np.ascontiguousarray(pixels)
        rows, columns = (-(-size // CELL_PX) for size in pixels.shape)
        outputs = np.empty((len(weights["head_biases"]), rows, columns), np.float32)

        def fill(band: slice) -> None:
            run_stages(*plan.for_band(pixels.shape, band), flat, pixels, values, outputs)

        bands = 1 << ((len(pixels) - 1) // _MOST_BAND_PX).bit_length()  # to share out evenly
        workers.spans(fill, rows, -(-rows // bands))
        return outputs
