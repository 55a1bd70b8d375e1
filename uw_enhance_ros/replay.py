"""Replaying many small GPU steps as one CUDA graph, since launching each costs more than it."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

_KEPT_GRAPHS = 3  # a stream's whole brackets, and those that lost frames


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor


class Replayed:
    """Calls `work`, which on a GPU is recorded when a shape comes twice in a row, and replayed.

    `work` must not wait for the GPU, and what it reads besides its inputs must stay in place.
    A result is valid until the next call.
    """

    def __init__(self, work: Callable[..., Tensor]) -> None:
        self._work = work
        self._recordings: dict[object, _Recording] = {}
        self._previous: object = None

    def __call__(self, *inputs: Tensor) -> Tensor:
        if not inputs[0].is_cuda:
            return self._work(*inputs)
        shapes = tuple((tensor.shape, tensor.dtype) for tensor in inputs)
        repeated, self._previous = shapes == self._previous, shapes
        if shapes not in self._recordings:
            if not repeated:
                return self._work(*inputs)
            if len(self._recordings) == _KEPT_GRAPHS:
                self._recordings.clear()
            self._recordings[shapes] = self._record([tensor.clone() for tensor in inputs])
        graph, recorded_inputs, output = self._recordings[shapes]
        for recorded, tensor in zip(recorded_inputs, inputs, strict=True):
            recorded.copy_(tensor)
        graph.replay()
        return output

    def _record(self, inputs: list[Tensor]) -> _Recording:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(inputs[0].device)
        stream.wait_stream(torch.cuda.current_stream(inputs[0].device))
        with torch.cuda.stream(stream):
            self._work(*inputs)  # libraries set themselves up for a stream on first use
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                output = self._work(*inputs)
        return _Recording(graph, inputs, output)
