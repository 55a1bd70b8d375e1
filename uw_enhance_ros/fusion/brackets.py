"""Grouping a camera's stream into brackets, from the frames' brightness and stamps alone."""

from collections import deque
from dataclasses import dataclass
from typing import Generic, TypeVar

from uw_enhance_ros.errors import InputError
from uw_enhance_ros.frames import Frame, check_frame
from uw_enhance_ros.fusion.cycle import ALIKE, Cycle, log_level, repeats
from uw_enhance_ros.fusion.exposures import brightness

Payload = TypeVar("Payload")

MAX_SIZE = 30
_OTHER_SIZES = range(2, 9)  # looked for only to explain why nothing is being fused
_OPENING_TURNS = 4


@dataclass(frozen=True)
class Bracket(Generic[Payload]):
    """Frames to fuse, in order of arrival, each with its payload. One frame means pass through."""

    frames: list[Frame]
    payloads: list[Payload]


@dataclass(frozen=True)
class _Shot(Generic[Payload]):
    frame: Frame
    payload: Payload
    level: float
    stamp: float


class BracketGrouper(Generic[Payload]):
    """Splits a stream into brackets of `size` exposures, cycled in any order.

    Give every frame to `push`, and call `flush` when the stream ends or falls silent. Both return
    the brackets that are ready, oldest first. No frame is returned twice.

    - A stream's opening frames wait until it shows what it is, so that none flashes by unfused:
      one frame for a steady camera, two turns for a bracketing one, four turns at the most.
    - After that, each frame of a camera that is not bracketing comes straight back, alone. If it
      starts to bracket, that is noticed after two turns.
    - A bracket comes back with its last frame. If that is lost, it comes with the next frame.
    - A bracket that lacks frames comes back as it is, and counts in `incomplete`. If it would
      flash the picture it is dropped instead, and counts in `skipped`.
    - A change of size or type, or time jumping back, starts a new stream.

    Frames are kept by reference, at most 4·`size` of them: do not overwrite one. Not thread-safe.
    """

    def __init__(self, size: int = 3) -> None:
        if isinstance(size, bool) or not isinstance(size, int) or not 2 <= size <= MAX_SIZE:
            raise InputError(f"a bracket must have 2 to {MAX_SIZE} exposures, not {size!r}")
        self.size = size
        self.incomplete = 0
        self.skipped = 0
        self._format: object = None
        self._levels: deque[float] = deque(maxlen=2 * max(size, _OTHER_SIZES[-1]))
        self._stamps: deque[float] = deque(maxlen=2 * size)
        self._opening = True
        self._held: list[_Shot[Payload]] = []
        self._held_slots: list[int] = []
        self._cycle: Cycle | None = None
        self._slot = 0  # of the last frame that was placed in the cycle
        self._placed_at = 0.0
        self._fits: deque[bool] = deque(maxlen=3 * size)
        self._in_step = 0  # frames since one last seemed to follow a loss

    @property
    def bracketing(self) -> bool:
        """Whether the camera is cycling through `size` exposures."""
        return self._cycle is not None

    @property
    def state(self) -> str:
        """What the stream looks like, in a few words."""
        if self.bracketing:
            return "bracketing"
        if self._opening:
            return "waiting for frames"
        levels = list(self._levels)
        for period in _OTHER_SIZES:
            if len(levels) >= 2 * period and repeats(levels[-max(2 * period, 8) :], period):
                return f"not fusing: the camera cycles {period} exposures, not {self.size}"
        return "not bracketing"

    def push(self, frame: Frame, stamp: float, payload: Payload) -> list[Bracket[Payload]]:
        """Take the next frame, with its time in seconds and anything that should go with it."""
        shot = _Shot(frame, payload, log_level(brightness(check_frame(frame))), stamp)
        ready = []
        if self._stamps and (
            self._format != (frame.shape, frame.dtype) or stamp < self._stamps[-1]
        ):
            ready = self.flush()
            self._opening, self._cycle = True, None
            self._levels.clear()
            self._stamps.clear()
        self._format = (frame.shape, frame.dtype)
        self._levels.append(shot.level)
        self._stamps.append(stamp)
        return ready + (self._follow(self._cycle, shot) if self._cycle else self._watch(shot))

    def flush(self) -> list[Bracket[Payload]]:
        """Give up waiting, and return what is held. The stream may go on afterwards."""
        if self._cycle:
            return self._close(self._cycle)
        levels = [shot.level for shot in self._held]
        if repeats(levels, self.size):
            return self._lock(len(levels)) + self.flush()
        return self._release()

    def _watch(self, shot: _Shot[Payload]) -> list[Bracket[Payload]]:
        """Take a frame while no cycle is known."""
        self._held.append(shot)
        if self._shows_cycle():
            return self._lock(2 * self.size)
        latest = list(self._levels)[-self.size :]
        undecided = len(latest) < 2 or not _steady(latest)
        if self._opening and undecided and len(self._held) < _OPENING_TURNS * self.size:
            return []
        return self._release()

    def _release(self) -> list[Bracket[Payload]]:
        held, self._held = self._held, []
        self._opening = self._opening and not held
        return [Bracket([shot.frame], [shot.payload]) for shot in held]

    def _lock(self, count: int) -> list[Bracket[Payload]]:
        """Start on the cycle that the last `count` frames show, and group the held ones by it."""
        levels, stamps = list(self._levels)[-count:], list(self._stamps)[-count:]
        self._cycle = cycle = Cycle(self.size, levels, stamps)
        self._opening = False
        self._fits.clear()
        self._in_step = count
        held, self._held = self._held, []
        self._slot = (count - len(held) - 1) % self.size
        self._placed_at = held[0].stamp
        return [bracket for shot in held for bracket in self._place(cycle, shot)]

    def _follow(self, cycle: Cycle, shot: _Shot[Payload]) -> list[Bracket[Payload]]:
        """Take a frame while a cycle is known, and let go of one that has stopped or changed."""
        stopped = _steady(list(self._levels)[-self.size - 1 :])
        lost_track = 2 * self._fits.count(False) > 3 * self.size
        changed = self._in_step < self.size and self._shows_cycle()
        if stopped or lost_track or changed:
            ready = self._close(cycle)
            self._cycle = None
            return ready + self._watch(shot)
        return self._place(cycle, shot)

    def _shows_cycle(self) -> bool:
        levels = list(self._levels)[-2 * self.size :]
        return len(levels) == 2 * self.size and repeats(levels, self.size)

    def _place(self, cycle: Cycle, shot: _Shot[Payload]) -> list[Bracket[Payload]]:
        gap = shot.stamp - self._placed_at
        steps = cycle.steps_to(shot.level, self._slot, gap)
        passed = [(self._slot + step) % self.size for step in range(1, steps + 1)]
        ready = []
        if cycle.is_late(self._slot, steps, gap) or any(self._opens(cycle, s) for s in passed):
            ready = self._close(cycle)
        self._slot, self._placed_at = passed[-1], shot.stamp
        self._fits.append(cycle.learn(self._slot, shot.level, gap if steps == 1 and gap else None))
        self._in_step = self._in_step + 1 if steps == 1 else 0
        self._held.append(shot)
        self._held_slots.append(self._slot)
        if self._opens(cycle, (self._slot + 1) % self.size):
            ready += self._close(cycle)
        return ready

    def _opens(self, cycle: Cycle, slot: int) -> bool:
        """Whether `slot` belongs to the bracket after the held one."""
        return self._held_slots[:1] == [slot] or cycle.starts_burst(slot)

    def _close(self, cycle: Cycle) -> list[Bracket[Payload]]:
        held, slots = self._held, self._held_slots
        self._held, self._held_slots = [], []
        if not held:
            return []
        if len(held) < self.size:
            if cycle.would_flash(slots):
                self.skipped += 1
                return []
            self.incomplete += 1
        return [Bracket([shot.frame for shot in held], [shot.payload for shot in held])]


def _steady(levels: list[float]) -> bool:
    return max(levels) - min(levels) <= ALIKE
