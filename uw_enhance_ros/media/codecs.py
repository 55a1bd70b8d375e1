"""JPEG, PNG and their kin, between bytes and pixels in OpenCV's channel order."""

import io
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from uw_enhance_ros.errors import InputError
from uw_enhance_ros.frames import MAX_PIXELS, Frame, check_size

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM")
_JPEG_END = b"\xff\xd9"
_DEEP_SUFFIXES = (".png", ".tif", ".tiff", ".pgm", ".ppm")
_ORIENTATION_TAG = 0x0112


class Decompressed(NamedTuple):
    pixels: Frame  # grey, BGR or BGRA, as stored
    orientation: int  # EXIF's code, 1 for upright


def decompress(content: bytes) -> Decompressed:
    """Decode an image. Its header is read first, so that an absurd size costs no memory."""
    source = io.BytesIO(content)
    exif = Image.Exif()
    try:
        header = Image.open(source, formats=_FORMATS)
        exif.load(header.info.get("exif", b""))
    except Image.DecompressionBombError as error:
        raise InputError(
            f"the image is past the limit of {MAX_PIXELS // 10**6} megapixels"
        ) from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"the data is not an image in any of {', '.join(_FORMATS)}") from error
    check_size(*header.size)
    # OpenCV 4 would fill the rest of a cut-off JPEG with grey.
    if header.format in ("JPEG", "MPO") and content.find(_JPEG_END, source.tell()) < 0:
        raise InputError("the JPEG data is cut off")
    try:
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise InputError(f"the {header.format} data is damaged")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"the image holds {pixels.dtype} values, not 8- or 16-bit unsigned ones")
    return Decompressed(pixels, exif.get(_ORIENTATION_TAG, 1))


def compress(pixels: Frame, suffix: str, quality: int = 95) -> bytes:
    """Encode for a file that ends in `suffix`, keeping 16 bits where the format has them."""
    suffix = suffix.lower()
    if suffix not in _DEEP_SUFFIXES:
        pixels = to_8_bits(pixels)
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix in (".jpg", ".jpeg") else []
    try:
        encoded, content = cv2.imencode(suffix, pixels, options)
    except cv2.error:
        encoded = False
    if not encoded:
        raise InputError(f"this picture cannot be saved as {suffix!r}: use .png or .tif")
    return content.tobytes()


def to_8_bits(frame: Frame) -> Frame:
    """Round a full-range 16-bit frame to 8 bits. An 8-bit one is returned as it is."""
    return frame if frame.dtype == np.uint8 else cv2.convertScaleAbs(frame, alpha=1 / 257)
