"""`Fuser`: a bracket of exposures in, one frame out."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from uw_enhance_ros.devices import pick_device
from uw_enhance_ros.errors import DeviceError, InputError
from uw_enhance_ros.frames import ChannelOrder, Frame, check_order
from uw_enhance_ros.fusion.alignment import align_bracket
from uw_enhance_ros.fusion.dictionary import load_dictionary
from uw_enhance_ros.fusion.exposures import check_bracket, dark_to_bright, reference_rank
from uw_enhance_ros.fusion.paper import PaperFusion
from uw_enhance_ros.fusion.realtime import RealtimeFusion

logger = logging.getLogger(__name__)

METHODS = ("realtime", "paper")
_MAX_MEAN_MISMATCH = 1.0  # 8-bit levels between the GPU's and the CPU's result


class Fuser:
    """Fuses exposures of one scene, given in any order, into a frame of their shape and type.

    method: "realtime", or "paper" for the published steps at full size, which take seconds.
    device: "cpu", "cuda", "cuda:N" or "auto". "auto" moves to the CPU, with a logged warning, if
        the GPU disagrees with it on a test bracket or fails later. `device` tells where it runs.
    order: the order of the colour channels.
    align: undo the camera's motion and remove ghosts. Without it, the scene must be still.
    dictionary: a file from `save_dictionary`, in place of the shipped one.
    """

    def __init__(
        self,
        method: str = "realtime",
        device: str = "auto",
        *,
        order: ChannelOrder = "rgb",
        align: bool = True,
        dictionary: Path | str | None = None,
    ) -> None:
        if method not in METHODS:
            raise InputError(f"the fusion method must be 'realtime' or 'paper', not {method!r}")
        check_order(order)
        self.method = method
        self.align = align
        self.device = pick_device(device)
        self._may_fall_back = device == "auto"
        kind = RealtimeFusion if method == "realtime" else PaperFusion
        filters = load_dictionary(dictionary)
        self._fuse = self._fuse_on_cpu = kind(filters, order)
        if self.device.type != "cpu":
            try:
                self._fuse = kind(filters.to(self.device), order)
                if self._may_fall_back and not self._agrees_with_cpu():
                    self._leave_gpu("its result differs from the CPU's")
            except RuntimeError as error:
                self._leave_gpu(str(error))

    def __call__(self, frames: Sequence[Frame]) -> Frame:
        """The fusion of `frames`, which are left as they are. One frame gives a copy of it."""
        frames = check_bracket(frames)
        if len(frames) == 1:
            return frames[0].copy()
        if self.method == "paper":
            PaperFusion.check_size(frames[0])
        ordered = [frames[index] for index in dark_to_bright(frames)]
        if self.align:
            ordered = align_bracket(ordered, reference_rank(ordered))
        if self.device.type != "cpu":
            try:
                return self._fuse(ordered)
            except RuntimeError as error:
                self._leave_gpu(str(error))
        return self._fuse_on_cpu(ordered)

    def reference_index(self, frames: Sequence[Frame]) -> int:
        """The index in `frames` of the exposure whose geometry the result has."""
        frames = check_bracket(frames)
        indices = dark_to_bright(frames)
        return indices[reference_rank([frames[index] for index in indices])]

    def _agrees_with_cpu(self) -> bool:
        scene = np.random.default_rng(0).random((48, 64, 3)) * np.linspace(0.1, 1, 64)[:, None]
        bracket = [(scene * gain).clip(0, 255).astype(np.uint8) for gain in (150, 600)]
        difference = self._fuse(bracket).astype(int) - self._fuse_on_cpu(bracket)
        return bool(np.abs(difference).mean() <= _MAX_MEAN_MISMATCH)

    def _leave_gpu(self, fault: str) -> None:
        message = f"fusion failed on {self.device}: {fault.strip().partition(chr(10))[0]}"
        if not self._may_fall_back:
            raise DeviceError(message)
        logger.warning("%s; using the CPU from now on", message)
        self.device = torch.device("cpu")
        self._fuse = self._fuse_on_cpu
