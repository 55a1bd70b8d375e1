"""Finding what differs between two aligned exposures, and painting it out."""

import cv2
import numpy as np

from uw_enhance_ros.frames import Frame, white_level
from uw_enhance_ros.fusion.compiled import kernel
from uw_enhance_ros.fusion.tone import apply_curves, histograms, tone_curves

_NOISE = 4  # levels by which either image may be off
_EDGE_SLACK = 0.25  # of the way to a neighbour's level, as tone curves bend the mean of an edge
_SURE_EXCESS = 8  # levels past that tolerance which mark a ghost
_BLACK, _WHITE = 6, 248  # beyond these an image holds no detail
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


def find_ghosts(anchor: Frame, other: Frame, seen: Frame, trusted: bool) -> tuple[Frame, Frame]:
    """Where to repaint `other`, from 0 to 255, and the curves that take `anchor` to its tones.

    Both are small 8-bit images. `seen` is 255 where `other` covers the view. Unless its alignment
    is `trusted`, `other` is kept only where `anchor` is clipped and so has no edge to double.
    """
    agreed = seen
    for _ in range(2):  # the second round's curves are free of what moved
        ours, theirs = histograms(anchor, agreed), histograms(other, agreed)
        curves = tone_curves(ours, theirs)
        excess = cv2.max(
            _excess(anchor, other, curves), _excess(other, anchor, tone_curves(theirs, ours))
        )
        moved = _grow_from_sure(_over_channels(excess, np.maximum) & seen)
        agreed = seen & ~moved
        if not 0.002 < cv2.countNonZero(moved) / cv2.countNonZero(seen) < 0.7:
            break

    if cv2.mean(other)[0] < cv2.mean(anchor)[0]:
        clipped = _over_channels(anchor, np.minimum) > _WHITE
    else:
        clipped = _over_channels(anchor, np.maximum) < _BLACK
    surroundings = cv2.dilate(moved, _DISC) if trusted else np.full_like(moved, 255)
    surroundings[clipped] = 0
    feathered = cv2.blur(surroundings | moved | cv2.dilate(~seen, _NEIGHBOURS), (3, 3))
    return feathered | moved | ~seen, curves


def paint_out(frame: Frame, anchor: Frame, ghosts: Frame, curves: Frame) -> None:
    """Mix `anchor`, through `curves`, into the contiguous `frame` by the small mask `ghosts`."""
    height, width = frame.shape[:2]
    white = white_level(frame)
    levels = np.linspace(0, 255, white + 1)
    tables = np.stack([np.interp(levels, np.arange(256), curve) for curve in curves.T])
    _mix(
        frame.reshape(height, width, -1),
        np.require(anchor, requirements="CW").reshape(height, width, -1),
        cv2.resize(ghosts, (width, height)),
        (tables * (white / 255)).astype(np.float32),
    )


def _excess(source: Frame, target: Frame, curves: Frame) -> Frame:
    """By how many levels `target` is outside the range that `source` predicts for it."""
    darker, brighter = (
        cv2.addWeighted(source, 1 - _EDGE_SLACK, extreme(source, _NEIGHBOURS), _EDGE_SLACK, 0)
        for extreme in (cv2.erode, cv2.dilate)
    )
    padded = np.pad(curves, ((_NOISE, _NOISE), (0, 0)), constant_values=(0, 255))
    lowest = apply_curves(darker, np.maximum(padded[:256] - _NOISE, 0))
    highest = apply_curves(brighter, np.minimum(padded[-256:] + _NOISE, 255))
    return cv2.max(cv2.subtract(lowest, target), cv2.subtract(target, highest))


def _grow_from_sure(excess: Frame) -> Frame:
    """255 in each connected region of excess that is somewhere beyond doubt."""
    count, regions = cv2.connectedComponents(excess)
    marks = np.zeros(count, np.uint8)
    marks[regions[excess > _SURE_EXCESS]] = 255
    return marks.take(regions)


def _over_channels(image: Frame, extreme: np.ufunc) -> Frame:
    return image if image.ndim == 2 else extreme.reduce(cv2.split(image))


@kernel
def _mix(frame: Frame, anchor: Frame, mask: Frame, tables: Frame) -> None:
    height, width, channels = frame.shape
    for y in range(height):
        for x in range(width):
            if mask[y, x]:
                share = np.float32(mask[y, x]) * np.float32(1 / 255)
                for c in range(channels):
                    own = np.float32(frame[y, x, c])
                    mixed = own + share * (tables[c, anchor[y, x, c]] - own)
                    frame[y, x, c] = np.int32(mixed + np.float32(0.5))
