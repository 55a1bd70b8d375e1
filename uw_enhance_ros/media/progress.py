"""Progress bars with time left."""

from typing import Any

from tqdm import tqdm


def progress(doing: str, total: int | None, unit: str = "frame") -> Any:
    """A bar that appears on a terminal once the work has lasted a second."""
    return tqdm(
        desc=doing,
        total=total or None,
        unit=unit,
        unit_scale=unit == "B",
        delay=1,
        leave=False,
        disable=None,
    )
