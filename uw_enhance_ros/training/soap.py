"""SOAP: Adam, run in the eigenbasis of each layer's gradients (arXiv 2409.11321).

The inputs of the paper's narrow layers are nearly alike, which leaves plain Adam crawling.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.9, 0.99
_STEPS_PER_BASIS = 10


class Soap(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[Tensor], lr: float) -> None:
        super().__init__(weights, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                direction = _direction(weight.grad.reshape(len(weight), -1), self.state[weight])
                weight.sub_(direction.view(weight.shape), alpha=group["lr"])


def _direction(gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
    """For a gradient of outputs × inputs. Each side has a covariance, whose axes are its basis."""
    samples = {"outputs": gradient @ gradient.T, "inputs": gradient.T @ gradient}
    if not state:
        state.update(samples, step=torch.zeros(()))
        state.update(mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    for side, sample in samples.items():
        state[side].lerp_(sample, 1 - _MEMORY)
        if state["step"] % _STEPS_PER_BASIS == 0:
            state[f"{side} basis"] = torch.linalg.eigh(state[side].double())[1].float()
    left, right = state["outputs basis"], state["inputs basis"]
    step = float(state["step"].add_(1))
    mean = left.T @ state["mean"].lerp_(gradient, 1 - _MOMENTUM) @ right / (1 - _MOMENTUM**step)
    square = state["square"].lerp_((left.T @ gradient @ right).square(), 1 - _MEMORY)
    return left @ (mean / ((square / (1 - _MEMORY**step)).sqrt() + 1e-8)) @ right.T
