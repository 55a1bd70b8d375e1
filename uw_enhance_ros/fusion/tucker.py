"""The first Tucker sub-band of an image, and its edges.

Only the colour mode is decomposed: a core that is also rotated along rows and columns no longer
holds pixels. Images are float tensors of N×C×H×W in [0, 1], where C is 3 or 1.
"""

import torch
from torch.nn import functional


def colour_factor_tensorly(images: torch.Tensor) -> torch.Tensor:
    """u₁, the first colour-mode factor of each image, as N×C with no negative entry."""
    from tensorly.decomposition import partial_tucker  # slow to import

    factors = []
    for image in images.cpu().double().numpy():
        # The offset gives a black image, which has no norm to divide by, the grey axis.
        (_, (factor,)), _ = partial_tucker(image + 1e-9, rank=[1], modes=[0], n_iter_max=1)
        factors.append(torch.tensor(abs(factor[:, 0])))
    return torch.stack(factors).to(images)


def colour_factor(images: torch.Tensor) -> torch.Tensor:
    """The same u₁ without leaving the device: the leading eigenvector of the C×C Gram matrix."""
    pixels = images.flatten(2)
    power = pixels @ pixels.mT + 1e-9
    power = power / power.sum((1, 2), keepdim=True)
    for _ in range(4):  # the 16th power; the eigenvalue, near 1/C, stays within float range
        power = power @ power
    return functional.normalize(power.sum(2), dim=1, eps=1e-30)


def subband_edges(images: torch.Tensor, factor: torch.Tensor) -> torch.Tensor:
    """H, as N×H×W: the four-neighbour Laplacian of the first sub-band C₁ = I ×₃ u₁ᵀ."""
    subband = (images * factor[:, :, None, None]).sum(1)
    padded = functional.pad(subband, (1, 1, 1, 1), mode="replicate")
    above_and_below = padded[:, :-2, 1:-1] + padded[:, 2:, 1:-1]
    return above_and_below + padded[:, 1:-1, :-2] + padded[:, 1:-1, 2:] - 4 * subband
