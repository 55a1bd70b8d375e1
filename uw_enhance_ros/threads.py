"""One limit on the CPU threads of torch, OpenCV and our own kernels."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import cv2
import torch

_SMALLEST_STRIP = 200_000  # pixels: less is done before another thread has woken
_POOL = ThreadPoolExecutor(os.cpu_count(), "strip")  # its threads start when first needed
if hasattr(os, "register_at_fork"):  # a forked child has the pool, but none of its threads
    os.register_at_fork(after_in_child=lambda: ThreadPoolExecutor.__init__(_POOL, os.cpu_count()))


def limit_threads(count: int) -> None:
    """Use at most `count` threads for each piece of work. 0 changes nothing."""
    if count and (count, count) != (torch.get_num_threads(), cv2.getNumThreads()):
        torch.set_num_threads(count)
        cv2.setNumThreads(count)


@contextmanager
def torch_on_one_thread() -> Iterator[None]:
    """For tiny tensors: torch's other threads wake late, and then spin on a core that we need."""
    count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(count)


def in_strips(work: Callable[[slice], object], height: int, width: int) -> None:
    """Call `work` on strips of rows that cover a frame, on as many threads as torch may use."""
    count = max(1, min(torch.get_num_threads(), height, height * width // _SMALLEST_STRIP))
    strips = [slice(height * n // count, height * (n + 1) // count) for n in range(count)]
    others = [_POOL.submit(work, strip) for strip in strips[1:]]
    work(strips[0])
    for other in others:
        other.result()
