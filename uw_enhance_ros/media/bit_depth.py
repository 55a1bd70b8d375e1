"""Cameras that put 10, 12 or 14 bits into a 16-bit image."""

import logging
from collections.abc import Sequence

import cv2
import numpy as np

from uw_enhance_ros.errors import InputError
from uw_enhance_ros.frames import Frame

logger = logging.getLogger(__name__)

BIT_DEPTHS = ("auto", "10", "12", "14", "16")


class BitDepth:
    """Stretches the 16-bit frames of one camera to the full range.

    "auto" takes the smallest depth that holds every value so far, and so never goes down.
    """

    def __init__(self, setting: str = "auto") -> None:
        if setting not in BIT_DEPTHS:
            raise InputError(f"bit depth must be one of {', '.join(BIT_DEPTHS)}, not {setting!r}")
        self._automatic = setting == "auto"
        self.bits = 0 if self._automatic else int(setting)

    def stretch(self, frames: Sequence[Frame]) -> list[Frame]:
        """All of `frames` at one depth, as a bracket needs. 8-bit frames pass as they are."""
        deep = [frame for frame in frames if frame.dtype == np.uint16]
        if deep and self._automatic and self.bits < 16:
            needed = max(int(frame.max()) for frame in deep).bit_length()
            if needed > self.bits or not self.bits:
                self.bits = max(10, needed + needed % 2)
                logger.info("bit depth auto: reading 16-bit frames as %d bits", self.bits)
        return [self._stretched(frame) for frame in frames]

    def _stretched(self, frame: Frame) -> Frame:
        if frame.dtype == np.uint8 or self.bits == 16:
            return frame
        return cv2.addWeighted(frame, 65535 / (2**self.bits - 1), frame, 0, 0)  # saturates
