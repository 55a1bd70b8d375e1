"""Choosing the moments that get the costly metrics."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from uw_enhance_ros.offline.evaluation.moments import RECORDED, Moment, Row

_DEFAULT_INTERVAL = 1.0  # seconds
_DEFAULT_MOST = 600
_BATCH = 100
_ROUNDING = 1e-3  # seconds: 30 frames at 30 Hz are a whole second


class Batch(NamedTuple):
    rows: list[Row]  # of every moment since the last batch
    sample: Moment | None = None  # the last of them, if it is to be scored
    previous: Moment | None = None  # the moment before the sample, for matching


@dataclass(frozen=True)
class Sampling:
    timed: bool
    seconds: float = 0  # at least this long between samples,
    frames: int = 0  # and at least this many frames

    @classmethod
    def choose(cls, timed: bool, count: int, every: float | None) -> "Sampling":
        if not timed:
            return cls(timed)
        if every is not None:
            return cls(timed, every)
        return cls(timed, _DEFAULT_INTERVAL, math.ceil(count / _DEFAULT_MOST))

    def batches(self, moments: Iterator[Moment], recorded: bool) -> Iterator[Batch]:
        """With a `recorded` node, a sample waits a little for frames that it did not drop."""
        rows: list[Row] = []
        previous = last = None
        for moment in moments:
            rows.append(moment.row)
            complete = not recorded or all(
                each and RECORDED in each.pictures for each in (previous, moment)
            )
            if last is None and previous:
                due = complete or self._is_due(rows[0], moment.row, 0.5) or len(rows) >= _BATCH
            else:
                due = self._is_due(last, moment.row, 1 if complete else 1.5) if last else False
            if due or not self.seconds:
                yield Batch(rows, moment, previous if self.timed else None)
                rows, last = [], moment.row
            elif len(rows) >= _BATCH:
                yield Batch(rows)
                rows = []
            previous = moment
        yield Batch(rows, previous if last is None else None)

    def _is_due(self, last: Row, row: Row, intervals: float) -> bool:
        waited = abs(row.elapsed - last.elapsed) + _ROUNDING
        return waited >= intervals * self.seconds and row.number - last.number >= self.frames
