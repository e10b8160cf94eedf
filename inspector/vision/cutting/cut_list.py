"""The pieces of a board that are worth most. Exact, for cuts placed to a tenth of a millimetre."""

import math
from collections.abc import Sequence

import numpy as np

from inspector.protocol.messages import Piece
from inspector.runtime.arrays import Flags, Ints
from inspector.runtime.errors import InputError
from inspector.vision.cutting.kernels import best_pieces, forbid_starts
from inspector.vision.grading.grades import GradedFace
from inspector.vision.grading.part_table import METRE, STEPS_PER_MM, PartTable, allowance, to_steps
from inspector.vision.grading.rules import MOST_CUT_MM, Cutting, WantedPiece

_VALUE_STEPS = 10**6  # whole numbers, so that equal sums are equal


def cut_list(faces: Sequence[GradedFace], cutting: Cutting) -> tuple[Piece, ...]:
    """In order from the leading edge. Each piece reaches its grade on every face, by that face's
    own rules. Of lists that are worth the same, it is the one that ends first.
    """
    length_mm = min(face.size.length_mm for face in faces)
    if length_mm > MOST_CUT_MM:
        raise InputError(
            f"the board is {length_mm / 1000:.1f} m long, and cut lists are for up to "
            f"{MOST_CUT_MM // 1000} m. Check the pixel size, or remove [cutting] from the rules."
        )
    if not all(map(_right_width, faces)):
        return ()
    wanted = sorted(cutting.piece, key=lambda piece: piece.grade)  # a tie goes to the better grade
    lengths = np.array([_steps_up(piece.length_mm) for piece in wanted])
    length, skew = to_steps(length_mm), max(map(_skew, faces))
    may_start = np.zeros((len(wanted), length + 1), np.bool_)
    for places, piece_length in zip(may_start, lengths, strict=True):
        places[skew : max(length - skew - piece_length + 1, 0)] = True
    for face in faces:
        if face.defects:
            _forbid(may_start, wanted, lengths, face)
    values = np.array([round(piece.value * _VALUE_STEPS) for piece in wanted])
    return tuple(
        Piece(
            from_mm=start / STEPS_PER_MM,
            to_mm=(start + lengths[at]) / STEPS_PER_MM,
            grade=wanted[at].grade,
            value=wanted[at].value,
        )
        for start, at in best_pieces(may_start, lengths + _steps_up(cutting.kerf_mm), values)
    )


def warm_up_cutting() -> None:
    """Compile or load the kernels, since a line may change to rules that cut at any time."""
    may_start, one = np.ones((1, 4), np.bool_), np.ones(1, np.int64)
    forbid_starts(may_start, np.zeros((1, 5), np.int64), one, 2 * one, 0 * one, 0 * one, one)
    best_pieces(may_start, one, one)


def _steps_up(mm: float) -> int:
    return math.ceil(mm * STEPS_PER_MM - 1e-6)


def _right_width(face: GradedFace) -> bool:
    """Cutting across mends a wrong length, but no wrong width."""
    allowed = face.rules.size
    return not allowed.choices or bool(allowed.matching(face.size.measured_mm[0], None))


def _skew(face: GradedFace) -> int:
    """How much of each end must go, if the board is too far out of square."""
    degrees = face.size.out_of_square_degrees
    if degrees <= face.rules.size.square_degrees:
        return 0
    return _steps_up(min(face.size.width_mm * math.tan(math.radians(degrees)), MOST_CUT_MM))


def _forbid(
    may_start: Flags, wanted: Sequence[WantedPiece], lengths: Ints, face: GradedFace
) -> None:
    """Clear each place from which a piece would break a limit of its grade on this face."""
    width_mm = face.size.width_mm
    table = PartTable(face.defects, face.parts, width_mm, face.size.whole_width, face.rules)
    by_start, by_end = np.argsort(table.starts), np.argsort(table.ends)
    for rule in face.rules.limit:
        bound = np.array([at for at, piece in enumerate(wanted) if piece.grade <= rule.grade])
        if not (bound.size and (limited := table.limited(rule)).any()):
            continue
        own = lengths[bound]
        after, before = table.stretch(rule, own)
        for measure, scope, most in rule.limits:
            amounts = table.amounts[measure] * limited
            allowed = allowance(scope, most, width_mm * own / STEPS_PER_MM)
            if scope == "each":
                amounts, allowed = (amounts > allowed[0]).astype(np.int64), 0 * own
            # One step more, since both ends of a window are open and it lies on whole steps.
            windows = np.minimum(before - after, METRE + 1) if scope == "metre" else before - after
            checks = np.column_stack([bound, after, before, windows, allowed])
            forbid_starts(may_start, checks, table.starts, table.ends, by_start, by_end, amounts)
