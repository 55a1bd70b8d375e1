"""Convolutional sparse coding, by ADMM in the Fourier domain, on any torch device."""

import torch
from torch.nn import functional

SPARSITY = 0.01  # λ
_RELAXATION = 1.8


class SparseCoder:
    """Solves min ½‖Σ dₘ ∗ xₘ − s‖² + λ Σ‖xₘ‖₁ for signals s of one `size`, which wrap around.

    `filters` is M×h×w. `penalty` is ADMM's ρ: it sets the pace, not the optimum.
    """

    def __init__(self, filters: torch.Tensor, size: tuple[int, int], penalty: float) -> None:
        self.size = size
        self._threshold = SPARSITY / penalty
        self.spectra = torch.fft.rfft2(_centred(filters, size))
        power = self.spectra.abs().square().sum(0)
        # By Woodbury's identity, the least-squares step is v + Dᵀ(DDᵀ + ρ)⁻¹(s − Dv).
        self._relaxed_inverse = self.spectra.conj() * (_RELAXATION / (power + penalty))

    def __call__(self, signals: torch.Tensor, iterations: int) -> torch.Tensor:
        """The N×M×H×W coefficients of N×H×W `signals`.

        The sparse and the dual variable are the two parts of one array, `state`: what exceeds the
        threshold and what does not. That halves the passes over memory.
        """
        target = torch.fft.rfft2(signals)[:, None]
        state = self._step(target)
        for _ in range(iterations - 1):
            dual = state.clamp(-self._threshold, self._threshold)
            spectrum = torch.fft.rfft2(torch.add(state, dual, alpha=-2))
            residual = target - spectrum.mul_(self.spectra).sum(1, keepdim=True)
            state.sub_(dual, alpha=_RELAXATION).add_(self._step(residual))
        return functional.softshrink(state, self._threshold)

    def activity(self, signals: torch.Tensor, iterations: int) -> torch.Tensor:
        """Σ|xₘ|, as N×H×W. A CPU takes the signals one by one, to stay within its cache."""
        batches = [signals] if signals.is_cuda else signals.split(1)
        return torch.cat([self(batch, iterations).abs_().sum(1) for batch in batches])

    def _step(self, residual: torch.Tensor) -> torch.Tensor:
        return torch.fft.irfft2(residual * self._relaxed_inverse, self.size)


def _centred(filters: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
    """`filters` on a grid of `size`, each with its centre of energy at the origin.

    That leaves the optimum as it is, and puts a coefficient where its filter draws, not up to
    seven pixels away.
    """
    centred = []
    for taps in filters:
        rows, columns = taps.shape
        energy = (taps.square() / taps.square().sum()).cpu()
        row = round(float((energy.sum(1) * torch.arange(rows)).sum()))
        column = round(float((energy.sum(0) * torch.arange(columns)).sum()))
        padded = functional.pad(taps, (0, size[1] - columns, 0, size[0] - rows))
        centred.append(padded.roll((-row, -column), (0, 1)))
    return torch.stack(centred)
