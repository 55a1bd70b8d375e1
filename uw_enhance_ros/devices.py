"""Choosing between the CPU and a CUDA GPU."""

import logging
import re

import torch
from torch.nn import functional

from uw_enhance_ros.errors import DeviceError

logger = logging.getLogger(__name__)


def pick_device(name: str) -> torch.device:
    """Resolve "auto", "cpu", "cuda" or "cuda:N". Only "auto" may fall back to the CPU."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,2})?", name):
        raise DeviceError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if name == "cpu":
        return torch.device("cpu")
    gpu = torch.device("cuda" if name == "auto" else name)
    fault = _cuda_fault(gpu)
    if name != "auto":
        if fault:
            raise DeviceError(f"device {name!r} was asked for, but {fault}")
        return gpu
    if fault:
        logger.info("device auto: using the CPU, because %s", fault)
        return torch.device("cpu")
    logger.info("device auto: using %s", describe_device(gpu))
    return gpu


def describe_device(device: torch.device) -> str:
    """For logs: "cpu", or "cuda" with the GPU's name."""
    return f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "cpu"


def _cuda_fault(gpu: torch.device) -> str | None:
    """Why `gpu` cannot be used. On a Jetson it can be "available" while every kernel fails."""
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} is built without CUDA"
    if not torch.cuda.is_available():
        return "torch finds no CUDA GPU"
    try:
        ones = torch.ones(1, 1, 3, 3, device=gpu)
        total = functional.conv2d(ones, ones).item()
    except RuntimeError as error:
        return f"a test operation failed on the GPU: {str(error).splitlines()[0]}"
    return None if total == 9 else "a test operation gave a wrong result on the GPU"
