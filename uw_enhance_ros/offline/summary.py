"""What a job tells the user when it ends."""

from uw_enhance_ros.media.losses import counted
from uw_enhance_ros.media.sources import Footage


def tally(footage: Footage, written: int, destination: object) -> str:
    line = f"{footage.name} -> {destination}: {counted(written, 'frame')} written"
    if footage.losses.skipped:
        line += f", {footage.losses.skipped:,} skipped as unreadable"
    return line
