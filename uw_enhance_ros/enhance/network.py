"""What both networks are: an estimate of the water, and its removal by Eq. 5.

Eq. 5 is `D = (I − B)·g + B`, for the camera's image I, backscatter B and gain g.
"""

from torch import Tensor, nn


class Network(nn.Module):
    """Maps N×3×H×W RGB in [0, 1] to the same. Streams smooth the estimate between the halves."""

    def estimate(self, image: Tensor) -> Tensor:
        """N×K numbers that describe each whole image."""
        raise NotImplementedError

    def estimate_from(self, thumbnail: Tensor) -> Tensor:
        """The estimate, for a network that looks only at a thumbnail of each image."""
        raise NotImplementedError

    def restore(self, image: Tensor, estimate: Tensor) -> Tensor:
        """The enhanced images, not yet clamped."""
        raise NotImplementedError

    def forward(self, image: Tensor) -> Tensor:
        return self.restore(image, self.estimate(image)).clamp(0, 1)
