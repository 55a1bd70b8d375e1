"""The camera's motion between two exposures, from corners tracked on small grey copies."""

import cv2
import numpy as np

from uw_enhance_ros.frames import Frame
from uw_enhance_ros.fusion.tone import apply_curves, histograms, tone_curves

_SMALLEST_SIDE = 32
_CORNERS = 120
_WINDOW = 15
_BLACK = 3  # levels up to this one hold more noise than picture
_MIN_CORRELATION = 0.7
_INLIER_DISTANCE = 0.7  # pixels of the small copies
_TRACKING_NOISE = 0.15
_MIN_SPREAD = 0.15  # the tracks' standard deviation, as a share of each side
_MIN_INLIERS = 8
_MIN_INLIER_SHARE = 0.3
_MAX_TRAVEL = 0.3  # of the longer side
_NEEDED_GAIN = 0.75  # a freer model must cut the error to this share


def estimate_motion(anchor: Frame, moved: Frame, least_travel: float) -> Frame | None:
    """The 3×3 homography from `anchor` to `moved` pixels, or None where it cannot be trusted.

    It is the identity if most of the tracks move by less than `least_travel` pixels.
    """
    if min(anchor.shape) < _SMALLEST_SIDE:
        return None
    starts, ends = _tracks(*_comparable(anchor, moved))
    model = _fit(starts, ends, anchor.shape[::-1]) if len(starts) >= _MIN_INLIERS else None
    if model is None:
        return None
    inliers = starts[_distances(model, starts, ends) < _INLIER_DISTANCE]
    if len(inliers) < max(_MIN_INLIERS, _MIN_INLIER_SHARE * len(starts)):
        return None
    height, width = anchor.shape
    corners = np.array([(0, 0), (width, 0), (0, height), (width, height)], np.float32)
    if _distances(model, corners, corners).max() > _MAX_TRAVEL * max(height, width):
        return None
    return np.eye(3) if np.median(_distances(model, inliers, inliers)) < least_travel else model


def _fit(starts: Frame, ends: Frame, size: tuple[int, ...]) -> Frame | None:
    """A similarity; or a full homography, if tracks from all over the picture call for one."""
    similarity, _ = cv2.estimateAffinePartial2D(
        starts, ends, ransacReprojThreshold=_INLIER_DISTANCE, maxIters=200
    )
    if similarity is None:
        return None
    simple = np.vstack([similarity, (0, 0, 1)])
    if len(starts) < 3 * _MIN_INLIERS or (starts.std(0) / size).min() < _MIN_SPREAD:
        return simple
    full, _ = cv2.findHomography(starts, ends, cv2.RANSAC, _INLIER_DISTANCE, maxIters=200)

    def error(model: Frame) -> float:
        misses = _distances(model, starts, ends).clip(_TRACKING_NOISE, _INLIER_DISTANCE)
        return float(np.square(misses).mean())

    return full if full is not None and error(full) < _NEEDED_GAIN * error(simple) else simple


def _distances(homography: Frame, starts: Frame, ends: Frame) -> Frame:
    return np.linalg.norm(cv2.perspectiveTransform(starts[None], homography)[0] - ends, axis=1)


def _comparable(first: Frame, second: Frame) -> tuple[Frame, Frame]:
    """The texture that both images hold, at one contrast and without the lighting."""
    if cv2.mean(first)[0] > cv2.mean(second)[0]:
        second, first = _comparable(second, first)
        return first, second
    curve = tone_curves(histograms(first), histograms(second))
    floor = curve[_BLACK, 0]
    pair = [apply_curves(first, np.maximum(curve, floor)), np.maximum(second, round(floor))]
    dark, bright = (cv2.addWeighted(image, 2, cv2.blur(image, (31, 31)), -2, 128) for image in pair)
    return dark, bright


def _tracks(anchor: Frame, moved: Frame) -> tuple[Frame, Frame]:
    """N×2 points of `anchor`, and where they are in `moved`, for patches that look alike."""
    # Corners are sought at half size, which is quicker and passes over noise.
    half = cv2.pyrDown(anchor)
    spacing = max(np.sqrt(half.size / _CORNERS) / 2, 2)
    corners = cv2.goodFeaturesToTrack(half, _CORNERS, 0.002, spacing)
    if corners is None:
        return np.empty((0, 2)), np.empty((0, 2))
    starts = 2 * corners.reshape(-1, 2)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        anchor, moved, starts, starts.copy(), winSize=(_WINDOW, _WINDOW), maxLevel=3, criteria=stop
    )
    ends = ends.reshape(-1, 2)
    correlation = (_patches(anchor, starts) * _patches(moved, ends)).sum(1)
    points = np.hstack([starts, ends])
    last = np.tile(anchor.shape[::-1], 2) - 1
    inside = ((points >= _WINDOW // 3) & (points <= last - _WINDOW // 3)).all(1)
    kept = (found.ravel() == 1) & inside & (correlation > _MIN_CORRELATION)
    return starts[kept], ends[kept]


def _patches(image: Frame, centres: Frame) -> Frame:
    """The window around each centre, as a row of zero mean and unit norm."""
    offsets = (np.indices((_WINDOW, _WINDOW), np.float32) - _WINDOW // 2).reshape(2, 1, -1)
    across, down = centres.T[:, :, None] + offsets
    patches = cv2.remap(image, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    centred = patches - patches.mean(1, keepdims=True, dtype=np.float32)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-6)
