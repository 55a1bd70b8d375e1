"""Steadying the estimate over time, without lagging behind real changes."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]

_SETTLING_SECONDS = 0.15  # the time constant of each of the two stages, while the lag is small
_HURRY_LEVELS = 3.0  # the lag at which they run twice as fast
_LARGEST_LAG_LEVELS = 2.5


class Smoother:
    """Two low-pass stages in series, driven by stamps so that the frame rate does not matter.

    Lag is measured where the pilot sees it, in the picture's mean levels. As it grows the stages
    speed up, and past a limit they are pulled along: a lamp or a cut is followed at once.

    Even a steady gain magnifies the camera's own jitter in brightness. So the shift in mean level
    from input to output is smoothed too, and the estimate is trimmed to give that shift.
    """

    def __init__(self, brighten: Callable[[Vector, Vector], Vector]) -> None:
        """`brighten` changes an estimate so that it gives about so many levels more."""
        self._brighten = brighten
        self._time = math.inf
        self._kind: object = None
        self._stages = np.zeros((2, 0), np.float32)

    def smooth(
        self, estimate: Vector, time: float, kind: object, shift_by: Callable[[Vector], Vector]
    ) -> Vector:
        """`shift_by` gives the three 8-bit levels by which an estimate moves this frame's mean.

        Smoothing restarts when `time` steps back or `kind` changes.
        """
        fresh = np.concatenate([shift_by(estimate), estimate])
        # Rounded, because large stamps are coarse floats, and the clock's origin must not matter.
        elapsed, same_stream = round(time - self._time, 5), kind == self._kind
        self._time, self._kind = time, kind
        if elapsed < 0 or not same_stream:
            self._stages = np.stack([fresh, fresh])
            return estimate

        def lag_and_shift(behind: Vector) -> tuple[float, Vector]:
            shift = shift_by(estimate + behind[3:])
            return float(np.abs([shift - fresh[:3], behind[:3]]).max()), shift

        first, second = self._stages - fresh
        spans = elapsed / _SETTLING_SECONDS * (1 + (lag_and_shift(second)[0] / _HURRY_LEVELS) ** 2)
        behind = np.stack([first, second + spans * first]) * math.exp(-spans)  # the exact solution
        lag, shift = lag_and_shift(behind[1])
        while lag > _LARGEST_LAG_LEVELS:
            behind *= 0.98 * _LARGEST_LAG_LEVELS / lag
            lag, shift = lag_and_shift(behind[1])
        self._stages = fresh + behind
        return self._brighten(self._stages[1, 3:], self._stages[1, :3] - shift)
