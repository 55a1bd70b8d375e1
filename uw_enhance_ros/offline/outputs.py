"""Outputs that appear whole or not at all, and never in the place of an input."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from uw_enhance_ros.errors import InputError


@dataclass(frozen=True)
class Output:
    path: Path
    overwrite: bool = False

    @contextmanager
    def staged(
        self,
        inputs: Iterable[Path],
        *,
        folder: bool,
        size: int = 0,
        is_stale: Callable[[Path], bool] = lambda _: False,
    ) -> Iterator[Path]:
        """A hidden place to write about `size` bytes, which move to `path` if all goes well.

        An existing folder keeps its other files, except those for which `is_stale` holds.
        """
        target = self.path.resolve()
        self._check(target, inputs, folder)
        home = next(place for place in (target, *target.parents) if place.is_dir())
        free = shutil.disk_usage(home).free
        if size > free:
            needed, left = (tqdm.format_sizeof(count, "B") for count in (size, free))
            raise InputError(f"{self.path} needs about {needed}, and {home} has {left} free")
        try:
            with tempfile.TemporaryDirectory(".partial", ".uw-enhance-", home) as stage:
                written = Path(stage) / target.name
                try:
                    yield written
                except InputError as error:  # the user has never heard of the hidden place
                    raise InputError(str(error).replace(str(written), str(self.path))) from error
                _move_into_place(written, target, is_stale)
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror or error}") from error

    def _check(self, target: Path, inputs: Iterable[Path], folder: bool) -> None:
        if not target.exists():
            return
        if target.is_dir() != folder:
            found, wanted = ("file", "folder") if folder else ("folder", "file")
            raise InputError(f"{self.path} is a {found}, and this output is a {wanted}")
        occupants = list(target.iterdir()) if folder else [target]
        protected = {_identity(path) for path in inputs if path.exists()}
        if any(_identity(path) in protected for path in [target, *occupants] if path.exists()):
            raise InputError(f"{self.path} is or holds the input, which is never overwritten")
        if not (folder or target.is_file()):
            raise InputError(f"{self.path} is not an ordinary file")
        if occupants and not self.overwrite:
            raise InputError(f"{self.path} exists: choose another name, or pass --overwrite")


def _identity(path: Path) -> tuple[int, int]:
    """The same through any link."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _move_into_place(written: Path, target: Path, is_stale: Callable[[Path], bool]) -> None:
    if not target.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
        written.replace(target)
        return
    for old in filter(is_stale, list(target.iterdir())):
        old.unlink()
    for new in written.iterdir():
        new.replace(target / new.name)
