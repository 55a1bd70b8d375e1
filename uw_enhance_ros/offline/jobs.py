"""An image, folder, video or bag in; the same kind out."""

from pathlib import Path

from uw_enhance_ros.media.sources import BagFootage, ImageFootage, Reading, VideoFootage, open_input
from uw_enhance_ros.offline.images import convert_images
from uw_enhance_ros.offline.outputs import Output
from uw_enhance_ros.offline.processes import Publishing, Stage


def convert(
    path: Path, output: Output, stage: Stage, reading: Reading, publishing: Publishing
) -> list[str]:
    """Put every camera in `path` through `stage`. Returns the lines of a summary."""
    cameras, remarks = open_input(path, reading)
    if isinstance(cameras[0], ImageFootage):
        return convert_images(cameras[0], output, stage)
    if isinstance(cameras[0], VideoFootage):
        from uw_enhance_ros.offline.videos import convert_video

        return convert_video(cameras[0], output, stage)
    from uw_enhance_ros.offline.bags import convert_bag

    in_bag = [camera for camera in cameras if isinstance(camera, BagFootage)]
    return remarks + convert_bag(in_bag, output, stage, publishing)
