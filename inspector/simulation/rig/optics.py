"""Imperfect cameras: what each makes of the belt beneath it."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.random import Generator

from inspector.acquisition.calibration.geometry import END_MARGIN_PX
from inspector.acquisition.calibration.interpolation import LANES
from inspector.acquisition.calibration.warp import Warp, enlarge, lattice
from inspector.config import CameraSettings, Settings
from inspector.runtime.arrays import Floats, Image, Ints
from inspector.runtime.compiling import inner_kernel
from inspector.runtime.lanes import converted, greater, high_product, lesser, load, store
from inspector.simulation.boards.noise import SENSOR_NOISE_GREY, grit

_TURN_DEGREES = 0.4
_BARREL = (0.008, 0.014)  # in a frame's corner
_KEYSTONE = 0.002
_VIGNETTING = (0.2, 0.3)  # light lost in a frame's corner
_LEAST_GAIN = 0.85
_HOT_SHARE = 3e-5
_HOT_GREY = (40, 255)
_ENCODER_JITTER_MM = 0.05  # the same for all cameras
_TRIGGER_JITTER_S = 5e-6  # each camera's own
_FULL_LIGHT = 0x7FFF


@dataclass(frozen=True)
class Mount:
    """One camera's true geometry. Calibration never sees it."""

    middle_px: Floats  # of the frame
    at_px: Floats  # where that looks
    zoom: float
    turn: float
    barrel: float
    keystone: Floats

    def to_belt(self, frame_px: Floats) -> Floats:
        """In the rows and columns of perfect cameras that stand side by side."""
        corner_px = np.hypot(*self.middle_px)
        ray = (frame_px - self.middle_px) / corner_px
        r2 = (ray**2).sum(axis=-1, keepdims=True)
        ray = ray * (1 + self.barrel * (r2 + r2**2 / 10)) / (1 + ray @ self.keystone[:, None])
        cos, sin = np.cos(self.turn), np.sin(self.turn)
        return np.asarray(self.at_px + self.zoom * corner_px * ray @ [[cos, sin], [-sin, cos]])


class Optics:
    """Given a view of the belt that reaches `border_px` beyond a perfect rig's on every side."""

    def __init__(self, settings: Settings, mounts: list[Mount] | None = None) -> None:
        cameras = self._cameras = settings.cameras
        self._mm_per_row = settings.image.mm_per_px_along
        self.mounts = mounts or seeded_mounts(settings)
        reach = np.array([mount.to_belt(_probes(cameras)) for mount in self.mounts])
        beyond = np.maximum(-reach, reach - (cameras.strip_width_px, cameras.height_px))
        self.border_px = max(int(beyond.max()), 0) + 4
        self._warps = [self._warp(mount) for mount in self.mounts]
        random = np.random.default_rng([settings.simulation.seed, 0, 0, 2])
        gains = random.permutation(np.linspace(1, _LEAST_GAIN, cameras.count))
        self._roots = [_root_of_light(cameras, gain, random) for gain in gains]
        size, shape = cameras.width_px * cameras.height_px, (cameras.height_px, cameras.width_px)
        hot = random.integers(size, size=(cameras.count, max(3, round(_HOT_SHARE * size))))
        self.hot_pixels = [np.unravel_index(each, shape) for each in hot]
        self._hot_greys = random.integers(*_HOT_GREY, hot.shape)

    def _warp(self, mount: Mount) -> Warp:
        columns, rows = range(self._cameras.width_px), range(self._cameras.height_px)
        view_px = self._cameras.strip_width_px + 2 * self.border_px
        return Warp(lambda points: mount.to_belt(points) + self.border_px, columns, rows, view_px)

    def expose(self, view: Image, frames: list[Image], speed_m_s: float, random: Generator) -> None:
        """Fill each camera's frame, at one trigger."""
        late_mm = random.uniform(-1, 1, len(frames)) * _TRIGGER_JITTER_S * speed_m_s * 1000
        late_mm += random.uniform(-1, 1) * (_ENCODER_JITTER_MM if speed_m_s > 0 else 0)
        blocks = np.empty_like(self._roots[0], np.uint8)
        seen = blocks[:, : self._cameras.width_px]
        for camera, frame in enumerate(frames):
            self._warps[camera].fill(view, seen, down_px=late_mm[camera] / self._mm_per_row)
            offsets = random.integers(len(grit()) - blocks.shape[1], size=len(frame))
            _sense(blocks, self._roots[camera], _grains(), offsets)
            hot = self.hot_pixels[camera]
            seen[hot] = np.minimum(seen[hot] + self._hot_greys[camera], 255)
            frame[:] = seen


def seeded_mounts(settings: Settings) -> list[Mount]:
    """As an installer would leave them: each is off by a part of what the overlaps allow, and all
    hang a little high, so that together they see the whole strip.
    """
    cameras, random = settings.cameras, np.random.default_rng([settings.simulation.seed, 0, 0, 1])
    size_px = np.array([cameras.width_px, cameras.height_px])
    spare = max(0.012, 4 / size_px.min())
    play_px = spare * size_px / 8 + np.array([cameras.overlap_px, cameras.strip_overlap_px]) / 10
    most_turn = min(
        np.radians(_TURN_DEGREES),
        *(np.array([spare * size_px[0] / 2, 2 * play_px[1]]) / size_px[::-1]),
    )
    mounts = []
    for camera in range(cameras.count):
        off_px = random.uniform(-1, 1, 2) * play_px
        if camera in (0, cameras.count - 1):
            off_px[0] = abs(off_px[0]) * (1 if camera else -1)
        mounts.append(
            Mount(
                middle_px=(size_px - 1) / 2,
                at_px=(size_px - 1) / 2 + (cameras.first_column(camera), 0) + off_px,
                zoom=1 + spare * random.uniform(1, 1.4),
                turn=most_turn * random.uniform(0.4, 1) * random.choice([-1, 1]),
                barrel=random.uniform(*_BARREL),
                keystone=random.uniform(-_KEYSTONE, _KEYSTONE, 2),
            )
        )
    # The belt's coordinates start where a calibrated strip does, so that truth and verdict agree.
    reach = np.array([mount.to_belt(_probes(cameras)) for mount in mounts])
    across_px = (
        reach[0, :, 0, 0].max() + reach[-1, :, -1, 0].min() + 1 - cameras.strip_width_px
    ) / 2
    along_px = reach[:, -1, :, 1].min() - END_MARGIN_PX + 1 - cameras.height_px
    return [replace(mount, at_px=mount.at_px - (across_px, along_px)) for mount in mounts]


def _probes(cameras: CameraSettings) -> Floats:
    return lattice(*(np.linspace(0, n - 1, 33) for n in (cameras.width_px, cameras.height_px)))


def _root_of_light(cameras: CameraSettings, gain: float, random: Generator) -> Image:
    """The cosine-to-the-fourth law, about an axis that misses the frame's middle."""
    middle_px = np.array([cameras.width_px - 1, cameras.height_px - 1]) / 2
    axis_px = middle_px * (1 + random.uniform(-0.05, 0.05, 2))
    nodes = lattice(*(np.linspace(0, 2 * half, 129) for half in middle_px))
    r2 = ((nodes - axis_px) ** 2).sum(axis=-1) / (middle_px**2).sum()
    light = gain / (1 + ((1 - random.uniform(*_VIGNETTING)) ** -0.5 - 1) * r2) ** 2
    roots = enlarge(np.sqrt(light) * _FULL_LIGHT, (cameras.height_px, cameras.width_px))
    return np.pad(roots.round().astype(np.int16), ((0, 0), (0, -cameras.width_px % LANES)))


@cache
def _grains() -> Image:
    """The sensor's noise in full light, in 64ths of a grey."""
    return np.asarray(np.rint(grit() * (64 * SENSOR_NOISE_GREY)), np.int16)


@inner_kernel
def _sense(seen: Image, roots: Image, grains: Image, offsets: Ints) -> None:
    """Shot noise falls only with the root of the light, so corrected corners are noisier.
    `seen` and `roots` have whole blocks.
    """
    width = seen.shape[1]
    for y in range(len(seen)):
        for x in range(0, width, LANES):
            at = y * width + x
            root, pixels = load(roots, at, LANES), converted(load(seen, at, LANES), np.int16)
            noisy = high_product(pixels << 7, root) + load(grains, offsets[y] + x, LANES)
            grey = high_product(noisy, root) + 1  # in 32nds; the products round down
            store(seen, at, lesser(greater(grey + 16 >> 5, 1), 255))
