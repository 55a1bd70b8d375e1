"""Steadying the estimate over time, without lagging behind real changes."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]


class Smoother:
    def __init__(self) -> None:
        self._time = math.inf
        self._kind: object = None

    def smooth(
        self, fresh: Vector, time: float, kind: object, look: Callable[[Vector], Vector]
    ) -> Vector:
        if time < self._time or kind != self._kind:
            self._steady = fresh
        else:
            self._steady = self._steady - math.expm1(-(time - self._time) * 5) * (fresh - self._steady)
        self._time, self._kind = time, kind
        return self._steady
