"""What a job tells the user when it ends."""

from uw_enhance_ros.media.losses import counted
from uw_enhance_ros.media.sources import Footage
from uw_enhance_ros.offline.processes import Process


def tally(footage: Footage, process: Process, written: int, destination: object) -> str:
    line = f"{footage.name} -> {destination}: {counted(written, 'frame')} written"
    if footage.losses.skipped:
        line += f", {footage.losses.skipped:,} skipped as unreadable"
    return "\n  ".join([line, *process.remarks()])
