"""SIFT matches between two frames that agree with one motion of the camera."""

import cv2
import numpy as np

from uw_enhance_ros.frames import Frame

_RATIO = 0.75
_TOLERANCE = 3.0  # pixels
_HOMOGRAPHY_POINTS = 4


def verified_matches(earlier: Frame, later: Frame) -> Frame:
    """Rows of (x, y in `earlier`, x, y in `later`), for 8-bit BGR or grey frames.

    A match passes Lowe's ratio test at 0.75, and fits a RANSAC homography to within 3 pixels.
    """
    none = np.empty((0, 4), np.float32)
    sift = cv2.SIFT.create()
    (starts, first), (ends, second) = (sift.detectAndCompute(f, None) for f in (earlier, later))
    if min(len(starts), len(ends)) < _HOMOGRAPHY_POINTS:
        return none
    pairs = np.array(
        [
            (*starts[best.queryIdx].pt, *ends[best.trainIdx].pt)
            for best, runner_up in cv2.BFMatcher().knnMatch(first, second, k=2)
            if best.distance < _RATIO * runner_up.distance
        ],
        np.float32,
    )
    if len(pairs) < _HOMOGRAPHY_POINTS:
        return none
    homography, inliers = cv2.findHomography(pairs[:, :2], pairs[:, 2:], cv2.RANSAC, _TOLERANCE)
    return none if homography is None else pairs[inliers.ravel() > 0]
