"""ROS pixel encodings, to BGR or grey."""

from typing import NamedTuple

import cv2
import numpy as np

from uw_enhance_ros.errors import InputError
from uw_enhance_ros.frames import Frame, check_size


class Encoding(NamedTuple):
    channels: int
    sample_bytes: int
    conversion: int | None  # OpenCV's code for the way to BGR
    block: tuple[int, int] = (1, 1)  # the rows and columns that share one chroma sample


_LAYOUTS = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    # OpenCV names a mosaic after its second row and column, ROS after its first.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
ENCODINGS = {
    f"{layout}{bits}": Encoding(channels, bits // 8, conversion)
    for layout, (channels, conversion) in _LAYOUTS.items()
    for bits in (8, 16)
} | {
    "uyvy": Encoding(2, 1, cv2.COLOR_YUV2BGR_UYVY, (1, 2)),
    "yuyv": Encoding(2, 1, cv2.COLOR_YUV2BGR_YUY2, (1, 2)),
    "nv12": Encoding(1, 1, cv2.COLOR_YUV2BGR_NV12, (2, 2)),
    "nv21": Encoding(1, 1, cv2.COLOR_YUV2BGR_NV21, (2, 2)),
}
_ALIASES = {
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
    "16uc3": "bgr16",
    "16uc4": "bgra16",
}


def is_depth(name: str) -> bool:
    """Whether an encoding, or a compressed format, says that its pixels are distances."""
    return any(mark in name.lower() for mark in ("32fc1", "16uc1", "compresseddepth"))


def refuse_depth(name: str) -> None:
    if is_depth(name):
        raise InputError(f"encoding {name!r} is a depth image, not a picture")


def find_encoding(name: str) -> Encoding:
    refuse_depth(name)
    try:
        return ENCODINGS[_ALIASES.get(name.lower(), name.lower())]
    except KeyError:
        raise InputError(f"encoding {name!r} is not one of {', '.join(ENCODINGS)}") from None


def unpack(
    content: memoryview, name: str, width: int, height: int, step: int, big_endian: bool
) -> Frame:
    """The frame in a raw image message. It is a view of `content` where nothing has to change."""
    encoding = find_encoding(name)
    check_size(width, height)
    described = f"a {width}×{height} {name} image"
    if height % encoding.block[0] or width % encoding.block[1]:
        raise InputError(f"{described} is impossible: this encoding needs an even size")
    pixel_bytes = encoding.channels * encoding.sample_bytes
    row_bytes = width * pixel_bytes
    if step < row_bytes:
        raise InputError(f"{described} needs a step of at least {row_bytes}, not {step}")
    rows = height * 3 // 2 if encoding.block[0] == 2 else height  # with the chroma plane below
    needed = (rows - 1) * step + row_bytes
    if content.nbytes < needed:
        raise InputError(f"{described} with step {step} needs {needed} bytes, not {content.nbytes}")
    pixels: Frame = np.ndarray(
        (rows, width, encoding.channels),
        f"{'>' if big_endian else '<'}u{encoding.sample_bytes}",
        content,
        strides=(step, pixel_bytes, encoding.sample_bytes),
    )
    pixels = np.require(pixels, f"=u{encoding.sample_bytes}", ["C", "ALIGNED"])
    return _convert(pixels[..., 0] if encoding.channels == 1 else pixels, encoding.conversion)


def interpret(pixels: Frame, name: str) -> Frame:
    """The frame in decompressed `pixels`, which held encoding `name` before compression."""
    name = name.lower()
    if pixels.ndim == 2:
        mosaic = name.startswith("bayer")
        return _convert(pixels, find_encoding(name).conversion if mosaic else None)
    layout = ("rgb" if name.startswith("rgb") else "bgr") + "a" * (pixels.shape[2] == 4)
    return _convert(pixels, _LAYOUTS[layout][1])


def _convert(pixels: Frame, conversion: int | None) -> Frame:
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
