"""Edge damage: where the board's real edge leaves its straight sides."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from inspector.config import Pitch
from inspector.runtime.arrays import Floats, Image
from inspector.vision.detectors.detector import Channel, ChannelId, Detector, Prior
from inspector.vision.detectors.view import View
from inspector.vision.findings.parts import BROKEN_EDGE
from inspector.vision.geometry.outline import Outline, edge_points, reach_of, turned_views
from inspector.vision.geometry.registration import Placement
from inspector.vision.geometry.silhouette import LEFT, RIGHT, TRAILING
from inspector.vision.geometry.surface import Surface
from inspector.vision.geometry.template import Template
from inspector.vision.kernels.quantiles import quantile

_LEAST_DAMAGE_PX = 3
_SOUND_PX = 2
_LIKE_BELT_SHARE = 0.25  # of the way from the belt's grey to the print's
_NEAR_END_PX = np.array([-8, -5, -2, 0, 2, 5, 8])[
    :, None, None
]  # inwards; the rim itself may be unseen
_STRETCH_PX = 32
_MOST_ROUGHNESS_PX = 1.5


@dataclass(frozen=True, eq=False, kw_only=True)
class EdgeDamage(Channel):
    """Its response is a depth in pixels, for each row or column as seen from each side in turn."""

    outline: Outline
    depths_px: tuple[Floats, ...]

    @property
    def sound_roughness_px(self) -> float:
        """How far a sound edge of this board strays from straight.

        Long breaks stray too, and must not excuse themselves: an edge that is smooth over short
        stretches is held to that, and to its straightest fifth.
        """
        roughness_px = 0.0
        for name in self.outline.sides:
            reach = self.outline.edge[name]
            points = edge_points(reach, name, self.outline.shape)[self.outline.meets_board(name)]
            depths_px = self.outline.sides[name].depth_px(points)
            sound_px = depths_px[np.abs(depths_px) <= _LEAST_DAMAGE_PX]
            if (stretches := len(sound_px) // _STRETCH_PX) < 2:
                return min(self.outline.roughness_px, _MOST_ROUGHNESS_PX)
            sound_px = sound_px[: stretches * _STRETCH_PX].reshape(stretches, -1)
            local_px = quantile(sound_px.std(axis=1), 0.25)
            beyond_rounding_px = max(local_px**2 - 1 / 12, 0) ** 0.5
            straightest_px = min(0.3, 3 * quantile(np.abs(depths_px), 0.2))
            roughness_px = max(roughness_px, float(straightest_px + 4 * beyond_rounding_px))
        return min(self.outline.roughness_px, roughness_px, _MOST_ROUGHNESS_PX)

    def deepest_mm(self, pitch: Pitch) -> float:
        return max(
            float(depths.max()) * (pitch.across if name in (LEFT, RIGHT) else pitch.along)
            for name, depths in enumerate(self.depths_px)
        )

    def paint(self, limit_px: float, mask: Image) -> Iterator[tuple[tuple[int, ...], float]]:
        """Mark what is missing or sticks out, line by line. Yield each line's box, and the depth
        of the damage that it belongs to.
        """
        straight = reach_of(self.outline.sides, self.outline.shape)
        for name, (view, depths) in enumerate(zip(turned_views(mask), self.depths_px, strict=True)):
            size = view.shape[1]
            off = depths > limit_px / 3
            runs = np.cumsum(~off)
            deepest = np.zeros(runs[-1] + 1)
            np.maximum.at(deepest, runs, depths)
            for line in np.flatnonzero(off & (deepest[runs] > limit_px)).tolist():
                real, ideal = int(self.outline.edge[name][line]), int(straight[name][line])
                first, last = sorted((real, ideal if ideal < size else real))
                last = max(last, first + 1)
                view[line, first:last] = BROKEN_EDGE
                if name in (RIGHT, TRAILING):
                    first, last = size - last, size - first
                across = name in (LEFT, RIGHT)
                box = (first, line, last, line + 1) if across else (line, first, line + 1, last)
                yield box, float(deepest[runs[line]])


class Edges(Detector):
    name = "edge"

    def respond(self, view: View) -> Iterator[Channel]:
        outline = view.surface.outline
        depths_px = _depths_px(outline)
        if view.template and (placement := view.plain.placement) and placement.found:
            _excuse_print(depths_px, view.surface, view.template, placement)
        yield EdgeDamage(EDGE, np.concatenate(depths_px), outline=outline, depths_px=depths_px)

    @staticmethod
    def prior(channel: ChannelId) -> Prior:
        return Prior(least_peak=2.5, handicap=2.5)

    @staticmethod
    def own_threshold(channel: Channel) -> float:
        assert isinstance(channel, EdgeDamage)
        return _LEAST_DAMAGE_PX + 8 * channel.sound_roughness_px


EDGE = ChannelId(Edges)


def _excuse_print(
    depths_px: tuple[Floats, ...], surface: Surface, template: Template, placement: Placement
) -> None:
    """In place. A printed knot of the belt's own grey, where the edge cuts it, is no chip."""
    outline = surface.outline
    like_belt = _LIKE_BELT_SHARE * abs(placement.gain * template.tone - outline.belt_grey)
    for name, side in outline.sides.items():
        if (lines := np.flatnonzero(depths_px[name] > _SOUND_PX)).size:
            ends = edge_points(outline.edge[name], name, outline.shape)[lines]
            points = ends - (surface.left_px, surface.top_px) + side.inward * _NEAR_END_PX
            greys = template.greys_at(points.reshape(-1, 2), placement).reshape(-1, len(lines))
            depths_px[name][lines[(np.abs(greys - outline.belt_grey) < like_belt).any(axis=0)]] = 0


def _depths_px(outline: Outline) -> tuple[Floats, ...]:
    depths = []
    for name, reach in enumerate(outline.edge):
        depth = np.zeros(len(reach))
        if outline.sides:
            points = edge_points(reach, name, outline.shape)
            inside = np.min([side.depth_px(points) for side in outline.sides.values()], axis=0)
            # Where the board runs out of the frame, the frame stands in for its side.
            depth = np.where(outline.meets_board(name), np.abs(np.minimum(inside, reach)), 0)
        depths.append(depth)
    return tuple(depths)
