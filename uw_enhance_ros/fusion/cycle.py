"""The repeating pattern of a bracketing camera: how bright each exposure is, and when it comes."""

import math
import statistics
from collections import deque
from collections.abc import Sequence

ALIKE = 0.06  # in log level: a sixth of a stop on a gamma-encoded picture
_MIN_SWING = 0.15  # between the darkest and the brightest exposure
_DRIFT_SHARE = 0.2  # of the swing, by which an exposure may differ from its last turn
_FIT_SHARE = 0.1  # of the swing: frames that keep missing their slot by more end the cycle
_LOST_FRAME_COST = 0.08  # how much better a later slot must fit before we believe in a loss
_PAUSE_RATIO = 1.6
_GAPS_KEPT = 5
_FLASH = 0.12  # change in the log of a bracket's mean level that shows as a flash
_DARK_OFFSET = 0.03  # keeps the noise of a black frame from looking like a change of exposure


def log_level(brightness: float) -> float:
    """The scale on which equal steps of exposure are about equal."""
    return math.log(brightness + _DARK_OFFSET)


def repeats(levels: Sequence[float], period: int) -> bool:
    """Whether `levels` swing widely, and each is near the one a `period` before it, if any."""
    if len(levels) < period:
        return False
    swing = min(_swing(levels[:period]), _swing(levels[-period:]))
    drifts = [abs(late - early) for early, late in zip(levels, levels[period:], strict=False)]
    # A lost frame repeats an exposure early, which a wide swing alone would let through.
    steps = sorted(abs(levels[index] - levels[index - 1]) for index in range(1, period))
    tolerance = min(_DRIFT_SHARE * swing, max(steps[len(steps) // 2] / 2, ALIKE))
    return swing >= _MIN_SWING and max(drifts, default=0) <= tolerance


class Cycle:
    """Follows a stream through the slots of its cycle, given whole turns' levels and stamps."""

    def __init__(self, size: int, levels: Sequence[float], stamps: Sequence[float]) -> None:
        self.size = size
        self._levels = list(levels[:size])
        self._gaps: list[deque[float]] = [deque(maxlen=_GAPS_KEPT) for _ in range(size)]
        for index in range(1, len(stamps)):
            self._gaps[index % size].append(stamps[index] - stamps[index - 1])

    def steps_to(self, level: float, slot: int, gap: float) -> int:
        """How far, 1 to `size` slots, the stream has moved from `slot` to a frame of `level`."""
        on_time = gap < self._gap_before(slot + 1) + self._gap_before(slot + 2) / 2

        def cost(steps: int) -> float:
            mismatch = abs(level - self._levels[(slot + steps) % self.size])
            return mismatch + (steps > 1) * _LOST_FRAME_COST * (1 if on_time else 0.1)

        return min(range(1, self.size + 1), key=cost)

    def learn(self, slot: int, level: float, gap: float | None) -> bool:
        """Note a frame in `slot`, `gap` after the slot before it. Returns whether it fitted."""
        fitted = abs(level - self._levels[slot]) <= max(_FIT_SHARE * _swing(self._levels), ALIKE)
        self._levels[slot] = level
        if gap is not None:
            self._gaps[slot].append(gap)
        return fitted

    def starts_burst(self, slot: int) -> bool:
        """Whether the camera's one long pause in each turn comes before `slot`."""
        others = [self._gap_before(slot + step) for step in range(1, self.size)]
        return self._gap_before(slot) > _PAUSE_RATIO * max(others)

    def is_late(self, slot: int, steps: int, gap: float) -> bool:
        """Whether a frame `steps` on from `slot` took so long that it is of a later turn."""
        gaps = [self._gap_before(slot + step) for step in range(1, self.size + 1)]
        return gap > sum(gaps[:steps]) + 0.6 * sum(gaps)

    def would_flash(self, slots: Sequence[int]) -> bool:
        """Whether a picture from these `slots` alone would be much darker or brighter."""
        brightness = [math.exp(level) for level in self._levels]
        part = statistics.fmean(brightness[slot] for slot in slots)
        return len(slots) < 2 or abs(math.log(part / statistics.fmean(brightness))) > _FLASH

    def _gap_before(self, slot: int) -> float:
        """The usual wait for `slot`. One not yet seen is taken to be like the longest."""
        if gaps := self._gaps[slot % self.size]:
            return statistics.median_low(gaps)
        return max(max(gaps, default=0) for gaps in self._gaps)


def _swing(levels: Sequence[float]) -> float:
    return max(levels) - min(levels)
