"""What counts as a frame: H×W×3 colour or H×W grey, `uint8` or full-range `uint16`."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from uw_enhance_ros.errors import InputError

Frame = NDArray[Any]
ChannelOrder = Literal["rgb", "bgr"]

MAX_PIXELS = 2**27  # 134 megapixels: four times 8K


def check_frame(frame: object) -> Frame:
    """Return `frame` if it is one, or say what is wrong with it."""
    if not isinstance(frame, np.ndarray):
        raise InputError(f"a frame must be a NumPy array, not {type(frame).__name__}")
    if frame.ndim < 2 or frame.shape[2:] not in ((), (3,)):
        raise InputError(f"a frame must have shape H×W×3 or H×W, not {frame.shape}")
    if frame.dtype not in (np.uint8, np.uint16):
        raise InputError(f"a frame must be uint8 or uint16, not {frame.dtype}")
    check_size(width=frame.shape[1], height=frame.shape[0])
    return frame


def check_size(width: int, height: int) -> None:
    """Refuse an empty picture, or one past `MAX_PIXELS`."""
    if width < 1 or height < 1:
        raise InputError(f"a frame of {width}×{height} pixels is empty")
    if width * height > MAX_PIXELS:
        raise InputError(
            f"a frame of {width}×{height} is past the limit of {MAX_PIXELS // 10**6} megapixels"
        )


def check_order(order: str) -> None:
    """Refuse anything but a `ChannelOrder`."""
    if order not in ("rgb", "bgr"):
        raise InputError(f"order must be 'rgb' or 'bgr', not {order!r}")


def white_level(frame: Frame) -> int:
    """The value of full white: 255 or 65535."""
    return int(np.iinfo(frame.dtype).max)


def trial_frame() -> Frame:
    """A small, greenish frame with structure, for warming up and for checking a device."""
    blocks = np.random.default_rng(0).integers((10, 80, 60), (70, 190, 160), (12, 16, 3), np.uint8)
    return blocks.repeat(8, 0).repeat(8, 1)
