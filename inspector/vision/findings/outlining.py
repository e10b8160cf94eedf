"""Mask the defects that the learned detector found, by its own outlines."""

import cv2
import numpy as np

from inspector.protocol.messages import MAP_CELL_PX
from inspector.runtime.arrays import Flags, Floats, Image
from inspector.vision.detectors.learned import Outlined
from inspector.vision.detectors.u_net import CELL_PX, DEFECT

_SPLIT = MAP_CELL_PX // CELL_PX
_RIM_LOGITS = 1.0  # under the peak of a defect that the network is not sure of


def mask_outlines(channel: Outlined, cell_scores: Floats, pixels: Image, scores: Floats) -> None:
    """Each stretch that is more likely defective than not, and holds a cell that scores over 1.

    Without labels the outlines are rough, so one that has been masked already only adds its score.
    """
    logits = channel.outputs[DEFECT]
    rows, columns = logits.shape
    over = cell_scores.repeat(_SPLIT, 0).repeat(_SPLIT, 1)[:rows, :columns]
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(
        ((logits > 0) | (over > 1)).view(np.uint8)
    )
    for label in np.flatnonzero(np.bincount(labels[over > 1], minlength=count)):
        x, y, width, height = boxes[label, :4]
        x0, y0 = x - x % _SPLIT, y - y % _SPLIT  # on the map's grid
        window = np.s_[y0 : y + height, x0 : x + width]
        own = labels[window] == label
        own &= logits[window] > min(0, logits[window][own].max() - _RIM_LOGITS)
        score = over[window][labels[window] == label].max()
        cells = _on_map(own)
        target = scores[y0 // _SPLIT :, x0 // _SPLIT :][: cells.shape[0], : cells.shape[1]]
        masked = cells & (target > 0)
        if not channel.kinds and 3 * np.count_nonzero(masked) > np.count_nonzero(cells):
            cells = masked
        else:
            _paint(own, pixels[y0 * CELL_PX :, x0 * CELL_PX :])
        target[cells] = np.maximum(target[cells], score)


def _on_map(own: Flags) -> Flags:
    grown = cv2.dilate(own.view(np.uint8), np.ones((_SPLIT, _SPLIT), np.uint8), anchor=(0, 0))
    return np.asarray(grown[::_SPLIT, ::_SPLIT] > 0)


def _paint(own: Flags, pixels: Image) -> None:
    """A cell counts as defective for a single pixel, so its outer pixels are mostly sound."""
    large: Image = own.repeat(CELL_PX, 0).repeat(CELL_PX, 1).view(np.uint8)
    large = cv2.erode(large, np.ones((3, 3), np.uint8), borderValue=(0,))
    target = pixels[: large.shape[0], : large.shape[1]]
    np.maximum(target, large[: target.shape[0], : target.shape[1]], out=target)
