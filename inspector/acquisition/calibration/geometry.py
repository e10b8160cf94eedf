"""Where each camera looks on the belt, from the target's dots at two places along it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from inspector.acquisition.calibration.dots import Dots
from inspector.acquisition.calibration.polynomial import Polynomial
from inspector.acquisition.calibration.resampling import in_frame, spare_rows
from inspector.acquisition.calibration.warp import lattice
from inspector.config import Pitch, Settings
from inspector.runtime.arrays import Floats
from inspector.runtime.errors import InputError

MOST_RESIDUAL_PX = 0.2
LEAST_TRAVEL = 1 / 8  # of the view's length
END_MARGIN_PX = 0.5  # between a strip's last row and the last that every camera sees
_MOST_TURN_DEGREES = 10
_MOST_HOLE = 4  # spacings from any place in the frame to a dot
_MOST_OUTLIERS = 0.03


@dataclass(frozen=True)
class Sight:
    """One camera's geometry."""

    to_frame: Polynomial  # from a strip's (column, row)
    dots: int
    residual_px: float  # root mean square
    pitch: Pitch  # of its own pixels, in the middle of the frame
    turn_degrees: float  # against the belt's travel


@dataclass(frozen=True)
class Geometry:
    sights: list[Sight]
    seam_px: float | None  # the most by which neighbours disagree about a dot that both see
    askew_degrees: float  # how the target lay


def fit_geometry(
    first: list[Dots], second: list[Dots], settings: Settings, print_scale: tuple[float, float]
) -> Geometry:
    cameras, pitch = settings.cameras, np.array(settings.image.pitch)
    travel_mm = _travel_mm(first, second, print_scale)
    if (moved_mm := np.hypot(*travel_mm)) < (
        least_mm := LEAST_TRAVEL * cameras.height_px * pitch[1]
    ):
        raise InputError(
            f"the target moved {moved_mm:.0f} mm between its two shots, too little to show the "
            f"belt's direction. Run the belt forward by about {2 * least_mm:.0f} mm between them."
        )
    x, y = -travel_mm / moved_mm  # the belt carries things toward a frame's first row
    to_belt = np.array([[y, x], [-x, y]])
    pairs, residuals_px = [], []
    for camera, (one, two) in enumerate(zip(first, second, strict=True)):
        sheet_mm = np.vstack([one.target_mm * print_scale, two.target_mm * print_scale + travel_mm])
        frame_px = np.vstack([one.frame_px, two.frame_px])
        _check_filled(frame_px, one.spacing_px, settings, camera)
        belt_px, frame_px, residual_px = _agreeing(sheet_mm @ to_belt / pitch, frame_px, camera)
        pairs.append((belt_px, frame_px))
        residuals_px.append(residual_px)
    from_frames = [Polynomial.fit(frame_px, belt_px) for belt_px, frame_px in pairs]
    middle = np.array([cameras.width_px - 1, cameras.height_px - 1]) / 2
    probes = np.array([each(middle + np.array([[0, 0], [1, 0], [0, 1]])) for each in from_frames])
    steps_mm = (probes[:, 1:] - probes[:, :1]) * pitch
    turns = np.degrees(np.arctan2(steps_mm[:, 0, 1], steps_mm[:, 0, 0]))
    _check_mounting(turns, probes[:, 0, 0], settings)
    origin_px = _origin_px(from_frames, settings)
    sights = [
        Sight(
            Polynomial.fit(belt_px - origin_px, frame_px),
            len(belt_px),
            residuals_px[camera],
            Pitch(*np.linalg.norm(steps_mm[camera], axis=1).tolist()),
            float(turns[camera]),
        )
        for camera, (belt_px, frame_px) in enumerate(pairs)
    ]
    _check_overlap(sights, settings)
    askew_degrees = (np.degrees(np.arctan2(x, y)) + 90) % 180 - 90
    return Geometry(sights, _seam_px([first, second], from_frames), float(askew_degrees))


def _travel_mm(first: list[Dots], second: list[Dots], scale: tuple[float, float]) -> Floats:
    """How the sheet moved, along its own axes."""
    moves = [
        Polynomial.fit(one.frame_px, one.target_mm)(two.frame_px) - two.target_mm
        for one, two in zip(first, second, strict=True)
    ]
    return np.asarray(np.median(np.vstack(moves), axis=0) * scale)


def _check_filled(frame_px: Floats, spacing_px: float, settings: Settings, camera: int) -> None:
    cameras = settings.cameras
    probes = lattice(np.linspace(0, cameras.width_px, 7), np.linspace(0, cameras.height_px, 7))
    holes_px = np.linalg.norm(probes.reshape(-1, 1, 2) - frame_px, axis=2).min(axis=1)
    if holes_px.max() > _MOST_HOLE * spacing_px:
        x, y = probes.reshape(-1, 2)[holes_px.argmax()]
        raise InputError(
            f"camera {camera} sees no dots near its pixel ({x:.0f}, {y:.0f}). Move the target so "
            "that it fills the view, and remove any glare. If the view is larger than the sheet, "
            "raise image.mm_per_px_across and image.mm_per_px_along and print it again."
        )


def _agreeing(belt_px: Floats, frame_px: Floats, camera: int) -> tuple[Floats, Floats, float]:
    """The dots without a few smudged ones, and their residual."""
    kept = np.ones(len(belt_px), np.bool_)
    for _ in range(3):
        fitted = Polynomial.fit(belt_px[kept], frame_px[kept])
        errors_px = np.linalg.norm(fitted(belt_px) - frame_px, axis=1)
        kept = errors_px <= max(2 * MOST_RESIDUAL_PX, np.quantile(errors_px, 1 - _MOST_OUTLIERS))
    residual_px = float(np.sqrt(np.mean(errors_px[kept] ** 2)))
    if residual_px > MOST_RESIDUAL_PX:
        raise InputError(
            f"the dots that camera {camera} sees are {residual_px:.2f} px from where they should "
            f"be, and {MOST_RESIDUAL_PX} is the most. Tape the target flat to a board, and move "
            "it only by running the belt."
        )
    return belt_px[kept], frame_px[kept], residual_px


def _check_mounting(turns_degrees: Floats, middles_px: Floats, settings: Settings) -> None:
    if (np.abs(turns_degrees) > 180 - _MOST_TURN_DEGREES).all():
        raise InputError(
            "the target moved toward the bottom of the pictures. Run the belt forward between "
            "its two shots; if it did run forward, turn every camera by 180°."
        )
    if abs(turn := turns_degrees[camera := np.abs(turns_degrees).argmax()]) > _MOST_TURN_DEGREES:
        raise InputError(
            f"camera {camera} is turned by {turn:.0f}° against the belt's travel. Mount it so "
            "that boards move toward the top of its picture."
        )
    if (np.diff(middles_px) <= 0).any():
        names = settings.cameras.serials or [f"camera {n}" for n in range(len(middles_px))]
        order = ", ".join(names[camera] for camera in np.argsort(middles_px))
        raise InputError(f"the cameras are out of order. List them in cameras.serials as {order}.")


def _origin_px(from_frames: list[Polynomial], settings: Settings) -> Floats:
    """A strip lies in the middle of the view, and as near its end as every camera sees. That
    leaves all the spare rows to late triggers.
    """
    cameras = settings.cameras
    frame = lattice(*(np.linspace(0, n - 1, 33) for n in (cameras.width_px, cameras.height_px)))
    left_px = from_frames[0](frame[:, 0])[:, 0].max()
    right_px = from_frames[-1](frame[:, -1])[:, 0].min()
    end_px = min(each(frame[-1])[:, 1].min() for each in from_frames) - END_MARGIN_PX
    if (seen_px := right_px - left_px) < cameras.strip_width_px:
        across = settings.image.mm_per_px_across
        raise InputError(
            f"the cameras see {seen_px * across:.0f} mm across the belt, but the image is "
            f"{cameras.strip_width_px * across:.0f} mm wide. Mount them higher, or set "
            f"image.mm_per_px_across = {0.998 * across * seen_px / cameras.strip_width_px:.4g}."
        )
    middle_px = (left_px + right_px - cameras.strip_width_px + 1) / 2
    return np.array([middle_px, end_px - cameras.strip_rows + 1])


def _check_overlap(sights: list[Sight], settings: Settings) -> None:
    cameras = settings.cameras
    for camera, sight in enumerate(sights):
        if (spare := spare_rows(sight.to_frame, cameras, camera)) >= 0:
            continue
        band = cameras.band(camera)
        sides = lattice(np.array([band.start, band.stop - 1]), np.arange(cameras.strip_rows))
        points = sight.to_frame(sides)
        points[..., 1] = 0  # only the columns matter here
        if not (seen := in_frame(points, cameras).min(axis=0)).all():
            raise InputError(
                f"camera {camera} does not see the {'right' if seen[0] else 'left'} end of its "
                "band: the cameras overlap too little there. Space them "
                f"{cameras.first_column(1) * settings.image.mm_per_px_across:.0f} mm apart, or "
                "mount them higher."
            )
        raise InputError(
            f"the strips overlap too little: camera {camera} misses {-spare} rows of each. Set "
            "the cameras square and in line, or raise cameras.strip_overlap_px to "
            f"{cameras.strip_overlap_px - spare + 8} or more."
        )


def _seam_px(shots: list[list[Dots]], from_frames: list[Polynomial]) -> float | None:
    gaps_px = []
    for shot in shots:
        placed = [
            dict(zip(map(tuple, dots.target_mm), to_belt(dots.frame_px), strict=True))
            for dots, to_belt in zip(shot, from_frames, strict=True)
        ]
        for left, right in pairwise(placed):
            gaps_px += [np.hypot(*(left[dot] - right[dot])) for dot in left.keys() & right.keys()]
    return float(max(gaps_px)) if gaps_px else None
