"""Finding the cameras in a bag, and naming their processed topics as the nodes do."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from uw_enhance_ros.errors import InputError
from uw_enhance_ros.frames import Frame
from uw_enhance_ros.media.bags.bag import Bag
from uw_enhance_ros.media.bags.serialization import deserialize
from uw_enhance_ros.media.bags.storage import Record, Topic
from uw_enhance_ros.media.encodings import is_depth
from uw_enhance_ros.media.messages import decode
from uw_enhance_ros.media.progress import progress

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"

_PROCESSED = re.compile(r"(^|/)(enhanced|fused)(_\w+)?/image(/\w+)?$")
_DEPTH_NAME = re.compile("depth|disparity", re.IGNORECASE)


class Camera(NamedTuple):
    topic: Topic
    namespace: str  # of its processed topics; it ends in a slash unless it is empty
    first: Record  # its first good message,
    frame: Frame  # and the picture in it
    info: Record | None  # the first good message on its camera_info

    def processed_name(self, stage: str) -> str:
        """Where the node called `stage`, "enhanced" or "fused", publishes in the same form."""
        return f"{self.namespace}{stage}/image{'/compressed' * (self.topic.type != IMAGE)}"

    def processed_info_name(self, stage: str) -> str:
        return f"{self.namespace}{stage}/camera_info"


class Survey(NamedTuple):
    cameras: list[Camera]
    left_alone: dict[str, str]  # the other image topics, with the reason


def find_cameras(bag: Bag, wanted: Sequence[str] = (), encoding: str = "") -> Survey:
    """The cameras called `wanted`, or else all. There is at least one."""
    images = {t.name: t for t in +bag.counts if t.type in (IMAGE, COMPRESSED_IMAGE)}
    reasons = {name: "already processed" for name in images if _PROCESSED.search(name)}
    by_bare_name = {name.lstrip("/"): name for name in images}
    for name in wanted:
        if name.lstrip("/") not in by_bare_name:
            raise InputError(f"{bag.path} has no images on {name}. {bag.listing(reasons)}")
    chosen = {by_bare_name[name.lstrip("/")] for name in wanted} or set(images)
    # Naming both a topic and its encoding overrules the signs of depth.
    probe = _Probe(bag, chosen - set(reasons), encoding, trusted=bool(wanted and encoding))
    reasons |= probe.faults
    if not probe.found or (wanted and len(probe.found) < len(chosen)):
        problem = "holds no camera images" if bag.counts.total() else "is empty"
        if wanted:
            problem = f"has no camera images on {', '.join(sorted(chosen - set(probe.found)))}"
        raise InputError(f"{bag.path} {problem}. {bag.listing(reasons)}")
    # Judged over all the topics, so that a name does not depend on which were picked.
    rivals = {_base(n) for n in images if not (_PROCESSED.search(n) or n.endswith("Depth"))}
    sharing = Counter(_folder(base) for base in rivals if not _DEPTH_NAME.search(_leaf(base)))
    cameras = [
        Camera(
            images[name],
            _folder(_base(name)) if sharing[_folder(_base(name))] < 2 else f"{_base(name)}/",
            *probe.found[name],
            probe.infos.get(_info_name(name)),
        )
        for name in sorted(probe.found)
    ]
    return Survey(cameras, {name: reasons[name] for name in sorted(reasons) if name in chosen})


def recorded_name(bag: Bag, camera: Camera, stage: str) -> str:
    """The topic on which `bag` already has this camera after `stage`, or "" if it has none."""
    for namespace in (camera.namespace, _folder(_base(camera.topic.name))):
        for name in (f"{namespace}{stage}/image", f"{namespace}{stage}/image/compressed"):
            if bag.count(name):
                return name
    return ""


class _Probe:
    """Reads until each topic has shown a picture, or that it has none."""

    def __init__(self, bag: Bag, names: set[str], encoding: str, trusted: bool) -> None:
        self.found: dict[str, tuple[Record, Frame]] = {}
        self.faults: dict[str, str] = {}
        self.infos: dict[str, Record] = {}
        self._encoding, self._trusted = encoding, trusted
        infos = {t.name for t in +bag.counts if t.type == CAMERA_INFO} & set(map(_info_name, names))
        untried = {name: min(bag.count(name), 100) for name in names | infos}
        if not untried:
            return
        with progress("finding cameras", bag.counts.total(), "message") as bar:
            for record in bag.read():
                bar.update()
                name = record.topic.name
                if name in untried:
                    untried[name] -= 1
                    settled = self._info(record) if name in infos else self._image(record)
                    if settled or not untried[name]:
                        del untried[name]
                    if not untried:
                        break

    def _info(self, record: Record) -> bool:
        with suppress(InputError):
            deserialize(record)
            self.infos[record.topic.name] = record
        return record.topic.name in self.infos

    def _image(self, record: Record) -> bool:
        name = record.topic.name
        try:
            message = deserialize(record)
            if not self._trusted and self._is_depth(name, message):
                self.faults[name] = "depth images"
                return True
            self.found[name] = record, decode(message, self._encoding)
        except InputError as error:
            self.faults[name] = str(error)
            return False
        self.faults.pop(name, None)
        return True

    @staticmethod
    def _is_depth(name: str, message: Any) -> bool:
        """By its encoding, or by its name where that is plain 16-bit grey, as RealSense's is."""
        if is_depth(getattr(message, "encoding", None) or getattr(message, "format", "")):
            return True
        if not _DEPTH_NAME.search(name):
            return False
        frame = decode(message)
        return frame.ndim == 2 and frame.dtype == np.uint16


def _base(name: str) -> str:
    return name.removesuffix("/compressed")


def _leaf(name: str) -> str:
    return name.rpartition("/")[2]


def _folder(name: str) -> str:
    return name.removesuffix(_leaf(name))


def _info_name(name: str) -> str:
    return f"{_folder(_base(name))}camera_info"
