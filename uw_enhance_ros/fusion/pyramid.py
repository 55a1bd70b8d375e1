"""Blending luma without halos, and fitting the result into the range of the exposures."""

import torch

from uw_enhance_ros.fusion.filters import resample

_RANGE_LEVELS = (4, 10, 24)  # cells along the longer side, coarse to fine
_RANGE_GAIN = 1.2


def blend(lumas: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Burt and Adelson's blend of K×H×W `lumas`, as 1×H×W. `weights` sum to 1 at each pixel."""
    count = len(lumas)
    levels = [torch.cat([lumas, weights])]
    while min(levels[-1].shape[1:]) > 1:
        levels.append(resample(levels[-1], [(side + 1) // 2 for side in levels[-1].shape[1:]]))
    coarse, shares = levels.pop().split(count)
    fused = (coarse * shares).sum(0, keepdim=True)
    for level in reversed(levels):
        fine, shares = level.split(count)
        # As the shares sum to 1, fused + Σ share·(fine − coarse) needs only one enlargement.
        lift = resample(fused - coarse, fine.shape[1:])
        fused, coarse = lift.add_(fine).mul_(shares).sum(0, keepdim=True), fine
    return fused


def fit_range(fused: torch.Tensor, darkest: torch.Tensor, brightest: torch.Tensor) -> torch.Tensor:
    """Dodge and burn `fused` where it is outside the range from `darkest` to `brightest`.

    The strongest contrast of each exposure adds up to more than the range holds. Taking the excess
    away smoothly keeps the texture that clipping would flatten.
    """
    size = fused.shape[1:]
    for cells in _RANGE_LEVELS:
        excess = fused - fused.clamp(darkest, brightest)
        coarse = resample(excess, [-(-side * cells // max(size)) for side in size])
        fused = torch.add(fused, resample(coarse, size), alpha=-_RANGE_GAIN)
    return fused
