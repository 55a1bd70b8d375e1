"""Writing files so that a crash or a full disk never leaves one that looks complete."""

import os
from pathlib import Path

from uw_enhance_ros.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    """Create or replace `path`, and its folders: it ends up whole, or as it was."""
    partial = path.with_name(f".uw-enhance-{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
