"""Running two halves of a job on two cores."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


@contextmanager
def ahead(items: Iterator[Item], depth: int = 3) -> Iterator[Iterator[Item]]:
    """The same `items`, none of them None, made on another thread `depth` steps before use."""
    pool = ThreadPoolExecutor(1)

    def results() -> Iterator[Item]:
        pending = deque(pool.submit(next, items, None) for _ in range(depth))
        while (item := pending.popleft().result()) is not None:
            pending.append(pool.submit(next, items, None))
            yield item

    try:
        yield results()
    finally:
        pool.shutdown(cancel_futures=True)
