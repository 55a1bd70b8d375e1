"""Moving frames to a device and back: as integers, and to a GPU through page-locked buffers.

torch keeps freed buffers of both kinds for the next frame.
"""

from types import SimpleNamespace

import numpy as np
import torch

from uw_enhance_ros.frames import Frame


def upload(frame: Frame, device: torch.device) -> torch.Tensor:
    """`frame` on `device`, to be read only. A GPU receives it while the CPU carries on."""
    pixels = torch.from_numpy(_unprotected(frame.ravel())).view(frame.shape)
    if device.type == "cuda":
        pixels = _page_locked(pixels).copy_(pixels)
    return pixels.to(device, non_blocking=True)


def download(pixels: torch.Tensor) -> Frame:
    """`pixels` as an array in ordinary memory, which the caller may keep."""
    if not pixels.is_cuda:
        return pixels.cpu().numpy()
    staged = _page_locked(pixels).copy_(pixels)
    frame = np.empty_like(staged.numpy())
    torch.from_numpy(frame).copy_(staged)
    return frame


def _unprotected(values: Frame) -> Frame:
    """The same memory without its read-only flag, which torch lacks and so warns about."""
    interface = {**values.__array_interface__, "data": (values.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=values))


def _page_locked(like: torch.Tensor) -> torch.Tensor:
    return torch.empty(like.shape, dtype=like.dtype, pin_memory=True)
