"""Seeded synthetic scenes, and brackets of them."""

import cv2
import numpy as np


def lamp_lit(height=240, width=320, seed=0):
    """Radiance of a textured sea floor under a lamp, with more range than one exposure holds."""
    random = np.random.default_rng(seed)
    texture = sum(
        cv2.resize(
            random.normal(size=(height // side + 2, width // side + 2)),
            (width, height),
            interpolation=cv2.INTER_CUBIC,
        )
        for side in (3, 8, 24)
    )
    tint = cv2.resize(random.uniform(0.6, 1, (4, 5, 3)), (width, height)) * (0.7, 1, 0.9)
    down, across = np.mgrid[:height, :width] / max(height, width)
    lamp = 0.02 + 2 * np.exp(-((across - 0.4) ** 2 + (down - 0.4) ** 2) / 0.04)
    return (np.exp(0.25 * texture) * lamp)[..., None] * tint


def expose(radiance, stops, dtype=np.uint8, noise=0.0, seed=0):
    """One gamma-encoded exposure. `noise` is in 8-bit levels."""
    encoded = (radiance * 2.0**stops) ** (1 / 2.2)
    encoded += np.random.default_rng(seed).normal(0, noise / 255, radiance.shape)
    return (encoded.clip(0, 1) * np.iinfo(dtype).max).round().astype(dtype)


def bracket(height=240, width=320, stops=(-2.5, 0, 2.5), dtype=np.uint8, seed=0):
    radiance = lamp_lit(height, width, seed)
    return [expose(radiance, stop, dtype) for stop in stops]


def moved(frame, right, down, degrees):
    height, width = frame.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    matrix[:, 2] += right, down
    return cv2.warpAffine(
        frame, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )


def central_psnr(first, second):
    """PSNR over the central 80% of each side."""
    rows, columns = (slice(side // 10, side - side // 10) for side in first.shape[:2])
    error = (first[rows, columns].astype(float) - second[rows, columns]) / np.iinfo(first.dtype).max
    return -10 * np.log10(np.square(error).mean() + 1e-12)


def largest_difference(first, second):
    return np.abs(first.astype(int) - second).max()


def read_sequence(folder):
    paths = sorted(path for path in folder.iterdir() if path.suffix in (".png", ".jpg"))
    return [cv2.imread(str(path))[..., ::-1] for path in paths]
