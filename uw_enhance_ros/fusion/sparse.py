"""Convolutional sparse coding, by ADMM in the Fourier domain, on any torch device."""

import functools

import torch
from torch.nn import functional

SPARSITY = 0.01  # λ
_RELAXATION = 1.8
_CACHED_VALUES = 300_000  # a CPU works on about this many at a time, to stay within its cache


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
        """The N×M×H×W coefficients of N×H×W `signals`."""
        return torch.cat(self._solve(signals, iterations), 1)

    def activity(self, signals: torch.Tensor, iterations: int) -> torch.Tensor:
        """Σ|xₘ|, as N×H×W."""
        sums = [codes.abs_().sum(1) for codes in self._solve(signals, iterations)]
        return functools.reduce(torch.Tensor.add_, sums)

    def _solve(self, signals: torch.Tensor, iterations: int) -> list[torch.Tensor]:
        """The coefficients, by groups of filters.

        The sparse and the dual variable are the two parts of one array, the state: what exceeds
        the threshold and what does not. That halves the passes over memory.
        """
        count = len(self.spectra)
        group = count if signals.is_cuda else max(_CACHED_VALUES // signals.numel(), 1)
        spectra, inverses = self.spectra.split(group), self._relaxed_inverse.split(group)
        target = torch.fft.rfft2(signals)[:, None]
        states = [torch.fft.irfft2(target * inverse, self.size) for inverse in inverses]
        for _ in range(iterations - 1):
            residual = target
            for state, spectrum in zip(states, spectra, strict=True):
                dual = state.clamp(-self._threshold, self._threshold)
                reflected = torch.fft.rfft2(torch.add(state, dual, alpha=-2))
                residual = residual - reflected.mul_(spectrum).sum(1, keepdim=True)
                state.sub_(dual, alpha=_RELAXATION)
            for state, inverse in zip(states, inverses, strict=True):
                state.add_(torch.fft.irfft2(residual * inverse, self.size))
        return [functional.softshrink(state, self._threshold) for state in states]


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
