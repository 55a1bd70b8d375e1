"""Turning a bracket from a moving camera into one of a still scene, seen from the reference."""

from collections.abc import Sequence

import cv2
import numpy as np

from uw_enhance_ros.frames import Frame
from uw_enhance_ros.fusion.full_size import cell_side, shrink
from uw_enhance_ros.fusion.ghosts import find_ghosts, paint_out
from uw_enhance_ros.fusion.motion import corner_travel, estimate_motion

_CELLS = 2**17  # at most, in the copies on which motion and ghosts are found
_LEAST_TRAVEL = 0.4  # pixels; for less, resampling would cost more sharpness than it gains
_MAX_SIDE = 2**15 - 2  # the most that OpenCV warps
# Undoes, on average, the blur of bilinear sampling, at a fraction of the cost of bicubic.
_SHARPEN = np.array([[0, -0.1, 0], [-0.1, 1.4, -0.1], [0, -0.1, 0]], np.float32)


def align_bracket(ordered: Sequence[Frame], reference: int) -> list[Frame]:
    """The frames, ordered dark to bright, with the geometry and content of `ordered[reference]`.

    Each is matched to its neighbour on the reference's side, with which it shares most.
    """
    aligned = list(ordered)
    for rank in range(reference + 1, len(ordered)):
        aligned[rank] = _match(ordered[rank], aligned[rank - 1])
    for rank in reversed(range(reference)):
        aligned[rank] = _match(ordered[rank], aligned[rank + 1])
    return aligned


def _match(frame: Frame, anchor: Frame) -> Frame:
    """A new frame with the exposure of `frame`, and the geometry and content of `anchor`."""
    cell = cell_side(frame, _CELLS)
    small_anchor, small = _small_copy(anchor, cell), _small_copy(frame, cell)
    motion = None
    if max(frame.shape) <= _MAX_SIDE:
        motion = estimate_motion(_grey(small_anchor), _grey(small))
    seen = np.full(small.shape[:2], 255, np.uint8)
    if motion is not None and corner_travel(motion, small) * cell > _LEAST_TRAVEL:
        centre = (cell - 1) / 2
        enlarge = np.array([[cell, 0, centre], [0, cell, centre], [0, 0, 1]])
        warped = _warp(frame, enlarge @ motion @ np.linalg.inv(enlarge), cv2.BORDER_REPLICATE)
        matched = cv2.filter2D(warped, -1, _SHARPEN)
        small = _small_copy(matched, cell)
        seen = cv2.inRange(_warp(seen, motion, cv2.BORDER_CONSTANT), 192, 255)
    else:
        matched = frame.copy()
    paint_out(matched, anchor, *find_ghosts(small_anchor, small, seen, motion is not None))
    return matched


def _small_copy(frame: Frame, cell: int) -> Frame:
    small = shrink(frame, cell)
    return small if small.dtype == np.uint8 else cv2.convertScaleAbs(small, alpha=1 / 257)


def _grey(image: Frame) -> Frame:
    """Red and blue count alike, so that the channel order does not matter."""
    return image if image.ndim == 2 else cv2.transform(image, np.array([[0.25, 0.5, 0.25]]))


def _warp(image: Frame, homography: Frame, border: int) -> Frame:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = (image.shape[1], image.shape[0])
    return cv2.warpPerspective(image, homography, size, flags=flags, borderMode=border)
