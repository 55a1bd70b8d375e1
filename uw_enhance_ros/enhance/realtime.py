"""The realtime network: it looks at a thumbnail, and corrects every pixel by one colour map."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from uw_enhance_ros.enhance.network import Network

THUMBNAIL_SIDE = 128  # each of its pixels is the mean of 2×2 bilinear samples of the frame

# The estimate has a row for each output channel, with these columns:
MIX = slice(0, 3)  # Eq. 5 and the colour matrix as one map: v = clamp(mix · RGB + offset)
OFFSET = 3
CURVE = slice(4, 7)  # the tone curve's coefficients of v, v² and v³
KEPT = 7  # the share of the input that is added unchanged
COLUMNS = 8

_STATISTICS = 30
_POINT_FEATURES = 24
_WIDTH = 160
_SPREAD_FLOOR = 0.02  # added to a channel's spread before dividing by it, to bound the gain


class RealtimeNetwork(Network):
    """Statistics of the thumbnail give B and g of Eq. 5, a colour matrix and a tone curve."""

    def __init__(self) -> None:
        super().__init__()
        self.points = nn.Sequential(
            nn.Linear(6, _POINT_FEATURES),
            nn.SiLU(),
            nn.Linear(_POINT_FEATURES, _POINT_FEATURES),
            nn.SiLU(),
        )
        self.stem = nn.Linear(_STATISTICS + _POINT_FEATURES, _WIDTH)
        self.blocks = nn.ModuleList(nn.Linear(_WIDTH, _WIDTH) for _ in range(2))
        self.head = nn.Linear(_WIDTH, 3 * 7)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def estimate(self, image: Tensor) -> Tensor:
        samples = functional.interpolate(image, (2 * THUMBNAIL_SIDE,) * 2, mode="bilinear")
        return self.estimate_from(functional.avg_pool2d(samples, 2))

    def estimate_from(self, thumbnail: Tensor) -> Tensor:
        medium = functional.avg_pool2d(thumbnail, 4)
        coarse = functional.avg_pool2d(medium, 2)
        fine, pixels = thumbnail.flatten(2).contiguous(), medium.flatten(2).contiguous()
        mean = pixels.mean(2, keepdim=True)
        centred = pixels - mean
        spread = centred.square().mean(2, keepdim=True).sqrt() + _SPREAD_FLOOR
        standard = centred / spread
        structure = _structure(coarse)

        lows = torch.cat([fine.amin(2, True), pixels.amin(2, True)], 2)
        highs = torch.cat([fine.amax(2, True), pixels.amax(2, True)], 2)
        statistics = [  # each scaled to about ±1
            torch.cat([mean - 0.4, lows - 0.1, highs - 0.8], 2) * 4,
            spread.log() + 2,
            standard @ standard.transpose(1, 2) / (pixels.shape[2] / 2) - 1,
            structure / spread * 3 - 1,
        ]
        points = coarse.flatten(2)
        points = torch.cat([(points - mean) / spread, points * 3 - 1.2], 1).transpose(1, 2)
        features = [torch.cat(statistics, 2).flatten(1), self.points(points).mean(1) * 2]
        hidden = self.stem(torch.cat(features, 1))
        for block in self.blocks:
            hidden = hidden + block(functional.silu(hidden))
        outputs = self.head(functional.silu(hidden)).view(-1, 3, 7)
        return _colour_map(outputs, mean, spread, _confidence(structure, mean)).flatten(1)

    def restore(self, image: Tensor, estimate: Tensor) -> Tensor:
        rows = estimate.view(-1, 3, COLUMNS)
        pixels = image.flatten(2)
        clear = torch.baddbmm(rows[..., OFFSET, None], rows[..., MIX], pixels).clamp(0, 1)
        linear, square, cube = rows[..., CURVE].split(1, 2)
        toned = torch.addcmul(linear, torch.addcmul(square, cube, clear), clear) * clear
        return torch.addcmul(toned, rows[..., KEPT, None], pixels).reshape_as(image)


def _structure(coarse: Tensor) -> Tensor:
    """N×3×1: how far a cell is from its neighbours' mean. Noise and gradients score near 0."""
    peaks = coarse[:, :, 1:-1, 1:-1] - functional.avg_pool2d(coarse, 3, 1)
    return peaks.flatten(2).square().mean(2, keepdim=True).sqrt()


def _confidence(structure: Tensor, mean: Tensor) -> Tensor:
    """From 0 for darkness and open water, where there is only noise to stretch, to 1."""
    halfway = (0.3 / 255 + 0.007 * mean.mean(1, keepdim=True)).square()
    ratio = (structure.square().mean(1, keepdim=True) / halfway).square()
    return ratio / (1 + ratio)


def _colour_map(outputs: Tensor, mean: Tensor, spread: Tensor, confidence: Tensor) -> Tensor:
    """The estimate's rows. Outputs of zero stretch each channel to a usual mean and spread."""
    log_gain, level, crosstalk, handles = outputs.split([1, 1, 3, 2], 2)
    gain = (0.3 * log_gain).exp() * 0.22 / spread
    # Eq. 5 as I·g + B·(1 − g). The second term, unlike B, stays finite where g is 1.
    veil = 0.15 * level + 0.45 - mean * gain
    matrix = torch.eye(3, device=outputs.device) + 0.3 * crosstalk  # it pivots on mid-grey
    offset = matrix @ (veil - 0.5) + 0.5
    # A Bézier curve from 0 to 1. With handles in between, it only rises and stays in range.
    toe = 3 * (handles[..., :1] - math.log(2)).sigmoid()
    shoulder = 3 * (handles[..., 1:] + math.log(2)).sigmoid()
    curve = torch.cat([toe, shoulder - 2 * toe, 1 + toe - shoulder], 2) * confidence
    return torch.cat(
        [matrix * gain.transpose(1, 2), offset, curve, (1 - confidence).expand_as(offset)], 2
    )
