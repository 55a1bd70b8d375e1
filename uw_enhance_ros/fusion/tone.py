"""How one exposure's levels map to another's, found without knowing the camera's response."""

import cv2
import numpy as np

from uw_enhance_ros.frames import Frame

_LEVELS = np.arange(256.0)
_DARKEST_SHARE = 0.03  # too few pixels to outvote a black border or a passing shadow


def grey(image: Frame) -> Frame:
    """Red and blue count alike, so that the channel order does not matter."""
    return image if image.ndim == 2 else cv2.transform(image, np.array([[0.25, 0.5, 0.25]]))


def histograms(image: Frame, mask: Frame | None = None) -> list[Frame]:
    """The histogram of each channel of an 8-bit `image`, where `mask` is not 0."""
    channels = range(1 if image.ndim == 2 else 3)
    return [cv2.calcHist([image], [c], mask, [256], [0, 256]).ravel() for c in channels]


def tone_curves(source: list[Frame], target: list[Frame]) -> Frame:
    """256×C: for each source level, the target level of the same rank.

    Exposure keeps the order of levels, so this needs no alignment. Levels that the source lacks,
    and its very darkest, follow a straight line from black.
    """
    curves = []
    for counts, target_counts in zip(source, target, strict=True):
        passed = np.cumsum(counts, dtype=np.float64)
        present = np.flatnonzero((counts > 0) & (passed > _DARKEST_SHARE * passed[-1]))
        ranks = passed - counts / 2
        ranks[-1] -= counts[-1] / 2 - 0.5  # white stands for the level at which clipping starts
        reached = np.cumsum(target_counts, dtype=np.float64)
        level = np.minimum(np.searchsorted(reached, ranks[present]), 255)
        matched = level + 0.5 - (reached[level] - ranks[present]) / target_counts[level]
        gain = (matched[-1] + 1) / (present[-1] + 1)
        beyond = gain * np.maximum(_LEVELS - present[-1], 0)
        before = np.minimum((_LEVELS + 1) / (present[0] + 1), 1)
        curves.append(np.interp(_LEVELS, present, matched) * before + beyond)
    return np.stack(curves, axis=1).clip(0, 255)


def apply_curves(image: Frame, curves: Frame) -> Frame:
    """An 8-bit `image` through 256×C `curves`."""
    return cv2.LUT(image, np.ascontiguousarray(curves.round(), np.uint8)[:, None])
