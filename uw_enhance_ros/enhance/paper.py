"""The network of Chen et al., arXiv 2101.00991, with the layer details of their checkpoint."""

import torch
from torch import Tensor, nn

from uw_enhance_ros.enhance.network import Network

# How many pixels away each branch looks: the sum of its dilations.
FEATURE_REACH = 2
GAIN_REACH = 9


def _layers(*shapes: tuple[int, int, int, int]) -> nn.Sequential:
    """Size-keeping convolutions of (inputs, outputs, side, dilation), each with its PReLU."""
    layers = nn.Sequential()
    for inputs, outputs, side, dilation in shapes:
        convolution = nn.Conv2d(inputs, outputs, side, 1, side // 2 * dilation, dilation)
        layers.extend([convolution, nn.PReLU()])
    return layers


class PaperNetwork(Network):
    """B is three numbers for the whole image; g has a value for each pixel and channel."""

    def __init__(self) -> None:
        super().__init__()
        self.features = _layers((3, 3, 3, 1), (3, 3, 3, 1))
        self.backscatter = _layers((3, 3, 1, 1), (3, 3, 1, 1))
        self.gain = _layers((6, 8, 3, 1), (8, 8, 3, 2), (8, 8, 3, 5), (8, 3, 3, 1))
        # Training starts from B = the mean colour and g = 1, which changes nothing.
        for layer in [*self.features, *self.backscatter]:
            if isinstance(layer, nn.Conv2d):
                nn.init.dirac_(layer.weight)
                nn.init.zeros_(layer.get_parameter("bias"))
        nn.init.ones_(self.gain[-2].get_parameter("bias"))

    def estimate(self, image: Tensor) -> Tensor:
        return self.backscatter(self.features(image).mean((2, 3), keepdim=True)).flatten(1)

    def restore(self, image: Tensor, estimate: Tensor) -> Tensor:
        backscatter = estimate[:, :, None, None]
        # Adding to zeros, unlike expanding, keeps the image's memory layout for the convolutions.
        gain = self.gain(torch.cat([torch.zeros_like(image) + backscatter, image], 1))
        return (image - backscatter) * gain + backscatter
