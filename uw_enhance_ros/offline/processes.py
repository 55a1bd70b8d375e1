"""Enhancement and fusion, as steps that take one camera's captures and give processed ones.

torch takes seconds to load, so that waits until a step starts: a bad input is refused at once.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple, Protocol

from uw_enhance_ros.media.sources import Capture

if TYPE_CHECKING:
    from uw_enhance_ros import Enhancer


class Process(Protocol):
    def push(self, capture: Capture) -> list[Capture]:
        """The results that are ready. Each is an input capture with a new frame."""

    def flush(self) -> list[Capture]:
        """The results held back, once the input has ended."""


class Stage(NamedTuple):
    name: str  # of its topics: "enhanced" or "fused"
    start: Callable[[], Process]  # for each camera
    frames_per_result: int = 1


class Computing(NamedTuple):
    device: str = "auto"
    threads: int = 0

    def prepare(self) -> str:
        """Load torch, limit its threads, and return the device's name."""
        from uw_enhance_ros.threads import limit_threads

        limit_threads(self.threads)
        return self.device


class Publishing(NamedTuple):
    """The nodes' parameters that shape new topics in a bag."""

    jpeg_quality: int
    keep_16_bits: bool = False
    suffix: str = ""

    def stage_name(self, stage: Stage) -> str:
        return f"{stage.name}_{self.suffix}" if self.suffix else stage.name


def results_of(process: Process, captures: Iterable[Capture]) -> Iterator[Capture]:
    for capture in captures:
        yield from process.push(capture)
    yield from process.flush()


def enhancement(
    model: str, computing: Computing, strength: float = 1, smoothing: bool = True
) -> Stage:
    def start() -> Process:
        from uw_enhance_ros import Enhancer

        device = computing.prepare()
        return _Enhancing(
            Enhancer(model, device, order="bgr", strength=strength, smoothing=smoothing)
        )

    return Stage("enhanced", start)


class _Enhancing(NamedTuple):
    enhancer: "Enhancer"

    def push(self, capture: Capture) -> list[Capture]:
        return [capture._replace(frame=self.enhancer(capture.frame, capture.time))]

    def flush(self) -> list[Capture]:
        return []
