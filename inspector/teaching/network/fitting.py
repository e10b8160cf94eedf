"""Fit the U-Net's weights with JAX. No other module imports the `learn` extra."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.lib.stride_tricks import sliding_window_view

from inspector.runtime.arrays import Floats
from inspector.teaching.network.batches import Batch
from inspector.vision.detectors import u_net
from inspector.vision.detectors.u_net import DEFECT, KINDS, LAYERS, STRENGTH, Weights

_LAYER_RATE, _OTHER_RATE, _DECAY = 0.022, 0.006, 0.05
_LABELLED_LAYER_RATE = 0.014  # for a longer training, on labels that disagree
_WARM_UP_STEPS, _FALLING_SHARE = 40, 0.7
_REPORTS = 50
_RARE_LOGIT = -4.0  # where training starts, since few cells are defective
_CELL_WEIGHT, _STRENGTH_WEIGHT, _KIND_WEIGHT = 4.0, 1.0, 0.8
_OVERLAP_WEIGHT, _LABELLED_OVERLAP_WEIGHT = 0.5, 0.1
_LEAST_VARIANCE = 0.003  # of the greatest


def fit_weights(
    batch: Callable[[], Batch], steps: int, kinds: int, done: Callable[[float], None]
) -> Weights:
    """`done` is told the share of the steps that is done, up to fifty times."""
    whitening = _whitening(np.concatenate([batch().inputs for _ in range(4)]))
    weights = _first_weights(kinds)

    def rates(peak: float) -> Callable[[Any], Any]:
        return lambda step: (
            peak
            * jnp.minimum(
                jnp.minimum((step + 1) / _WARM_UP_STEPS, 1), (1 - step / steps) / _FALLING_SHARE
            )
        )

    # Muon needs about half of Adam's steps on these layers.
    layer_rates = rates(_LABELLED_LAYER_RATE if kinds else _LAYER_RATE)
    layers = optax.contrib.muon(layer_rates, ns_steps=4, beta=0.9, weight_decay=_DECAY)
    optimiser = optax.chain(
        optax.clip_by_global_norm(1.0),
        optax.partition(
            {True: layers, False: optax.adam(rates(_OTHER_RATE), b2=0.99)},
            {name: name.startswith("weights") for name in weights},
        ),
    )

    def improved(weights: Weights, state: Any, crops: Batch) -> tuple[Weights, Any]:
        slopes = jax.grad(lambda each: _loss(_for_inspection(each, whitening), crops))(weights)
        changes, state = optimiser.update(slopes, state, weights)
        return optax.apply_updates(weights, changes), state

    # The same seed would give other weights on a graphics card.
    with jax.default_device(jax.devices("cpu")[0]):
        state, improved = optimiser.init(weights), jax.jit(improved)
        for step in range(steps):
            crops = batch()  # drawn while the last step still runs
            weights, state = improved(jax.block_until_ready(weights), state, crops)
            if step % -(-steps // _REPORTS) == 0:
                done(step / steps)
        return {name: np.array(each) for name, each in _for_inspection(weights, whitening).items()}


def outputs(weights: Weights, inputs: Any) -> Any:
    """Indexed (crop, row, column, output)."""
    operations = u_net.Operations(_convolve, _halved, _add_doubled)
    last = u_net.features(_planes(inputs), weights, operations)
    return last @ weights["head"] + weights["head_biases"]


def _loss(weights: Weights, batch: Batch) -> Any:
    said, truth = outputs(weights, batch.inputs), batch.defective

    def by_crop(losses: Any, where: Any) -> Any:
        """So that a small defect counts as much as a large one."""
        return ((losses * where).sum(axis=(1, 2)) / (where.sum(axis=(1, 2)) + 1)).mean()

    wrong = optax.sigmoid_binary_cross_entropy(said[..., DEFECT], truth) * batch.known
    chances = jax.nn.sigmoid(said[..., DEFECT]) * batch.known
    overlap, total = (chances * truth).sum(axis=(1, 2)), (chances + truth).sum(axis=(1, 2))
    loss, dice = _CELL_WEIGHT * wrong.mean(), ((2 * overlap + 1) / (total + 1)).mean()
    if said[..., KINDS].size:
        wrong = optax.softmax_cross_entropy_with_integer_labels(said[..., KINDS], batch.kinds)
        return loss - _LABELLED_OVERLAP_WEIGHT * dice + _KIND_WEIGHT * by_crop(wrong, truth)
    wrong = optax.huber_loss(said[..., STRENGTH], batch.strengths)
    return loss - _OVERLAP_WEIGHT * dice + _STRENGTH_WEIGHT * by_crop(wrong, truth)


def _first_weights(kinds: int) -> Weights:
    """The layers are flat matrices here, as Muon needs them."""
    random, weights = np.random.default_rng(0), {}
    for name, (*inputs, outputs) in u_net.weight_shapes(kinds).items():
        count = int(np.prod(inputs))
        spread = 0.1 if name == "head" else (1.5 / count) ** 0.5
        weights[name] = random.normal(0, spread, (count, outputs)) if inputs else np.zeros(outputs)
    weights["head_biases"][DEFECT] = _RARE_LOGIT
    return {name: each.astype(np.float32) for name, each in weights.items()}


def _whitening(inputs: Floats) -> Floats:
    """Makes the first layer's inputs uncorrelated. On most materials fine detail is faint beside
    the shading, and would otherwise be learnt last.
    """
    windows = sliding_window_view(_planes(inputs), (3, 3), (1, 2))[:, ::3, ::3]
    samples = np.moveaxis(windows, 3, -1).reshape(-1, 9 * LAYERS[0][0])
    variances, axes = np.linalg.eigh(np.cov(samples.T))
    return np.asarray(0.7 * axes / np.sqrt(variances + _LEAST_VARIANCE * variances[-1]), np.float32)


def _for_inspection(trained: Weights, whitening: Floats) -> Weights:
    weights = trained | {"weights_0": whitening @ trained["weights_0"]}
    for number, channels in enumerate(LAYERS):
        weights[f"weights_{number}"] = weights[f"weights_{number}"].reshape(3, 3, *channels)
    return weights


def _planes(inputs: Any) -> Any:
    crops, rows, columns = inputs.shape
    squares = inputs.reshape(crops, rows // 2, 2, columns // 2, 2).transpose(0, 1, 3, 2, 4)
    return squares.reshape(crops, rows // 2, columns // 2, 4)


def _halved(planes: Any) -> Any:
    crops, rows, columns, channels = planes.shape
    return planes.reshape(crops, rows // 2, 2, columns // 2, 2, channels).max(axis=(2, 4))


def _convolve(planes: Any, weights: Any, biases: Any, halve: bool) -> Any:
    layout = "NHWC", "HWIO", "NHWC"
    sums = jax.lax.conv_general_dilated(planes, weights, (1, 1), "SAME", dimension_numbers=layout)
    return jax.nn.relu((_halved(sums) if halve else sums) + biases)


def _add_doubled(fine: Any, coarse: Any) -> Any:
    return fine + coarse.repeat(2, axis=1).repeat(2, axis=2)
