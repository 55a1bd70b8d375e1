"""A camera's topics, and what to tell the user when its frames do not arrive."""

import shlex
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, ReliabilityPolicy, qos_check_compatible
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from uw_enhance_ros.nodes.dds import PROFILE_VARIABLES, profile_path
from uw_enhance_ros.nodes.matching import MatchingSubscription
from uw_enhance_ros.nodes.topics import compressed_topic, info_topic

_IMAGE = "image_raw"
_SILENCE_SECONDS = 3
_LOSS_WORTH_A_WARNING = 0.05


class Arrival(NamedTuple):
    message: Any
    nanoseconds: int  # on the monotonic clock


class CameraInput:
    """The executor empties the queue at once: its `depth` only bridges a stall."""

    def __init__(
        self, node: Node, transport: str, depth: int, on_image: Callable[[Arrival], None]
    ) -> None:
        self.info: CameraInfo | None = None
        self.received = 0
        self._node, self._depth, self._on_image = node, depth, on_image
        self._last_arrival = time.monotonic()
        self._counted = 0, 0  # received and lost at the last look for trouble
        self.images = self._subscribe(transport)
        self._infos = MatchingSubscription(
            node, CameraInfo, info_topic(node, _IMAGE), self._keep_info, depth=1, latching=True
        )

    @property
    def silent_seconds(self) -> float:
        return time.monotonic() - self._last_arrival

    def switch(self, transport: str) -> None:
        old, self.images = self.images, self._subscribe(transport)
        self.images.lost = old.lost
        old.close()

    def follow(self) -> None:
        self.images.follow()
        self._infos.follow()

    def trouble(self) -> str:
        """What has been wrong since the last call, with its likely cause; or nothing."""
        received, lost = self.received - self._counted[0], self.images.lost - self._counted[1]
        self._counted = self.received, self.images.lost
        if self.silent_seconds > _SILENCE_SECONDS:
            return f"no frames on {self.images.topic}: {self._cause_of_silence()}"
        if self._best_effort() and lost > 1 + _LOSS_WORTH_A_WARNING * received:
            return f"frames are being lost on {self.images.topic}: {_profile_advice()}"
        return ""

    def _subscribe(self, transport: str) -> MatchingSubscription:
        kind, topic = Image, self._node.resolve_topic_name(_IMAGE)
        if transport == "compressed" or topic.endswith("/compressed"):
            kind, topic = CompressedImage, compressed_topic(self._node, _IMAGE)
        return MatchingSubscription(self._node, kind, topic, self._receive, self._depth)

    def _receive(self, message: Any) -> None:
        self.received += 1
        self._last_arrival = time.monotonic()
        self._on_image(Arrival(message, time.monotonic_ns()))

    def _keep_info(self, info: CameraInfo) -> None:
        self.info = info

    def _best_effort(self) -> bool:
        return self.images.qos.reliability == ReliabilityPolicy.BEST_EFFORT

    def _cause_of_silence(self) -> str:
        if not self.images.publishers:
            return self._cause_of_no_publisher()
        publisher = self.images.publishers[-1]
        if not publisher.topic_type.endswith(f"/{self.images.kind.__name__}"):
            return f"the topic carries {publisher.topic_type}, not {self.images.kind.__name__}"
        verdict, reason = qos_check_compatible(publisher.qos_profile, self.images.qos)
        if verdict == QoSCompatibility.ERROR:
            return f"the camera's QoS does not fit qos_overrides ({reason})"
        if self._best_effort():
            return f"it is idle, or its frames are lost: {_profile_advice()}"
        return f"its publisher, {publisher.node_name}, is idle or has died"

    def _cause_of_no_publisher(self) -> str:
        topic, name = self.images.topic, self._node.get_name()
        own = dict(
            self._node.get_publisher_names_and_types_by_node(name, self._node.get_namespace())
        )
        cameras = [
            found
            for found, types in self._node.get_topic_names_and_types()
            if any(kind.endswith("Image") for kind in types)
            and found not in own
            and self._node.count_publishers(found)
        ]
        if f"{topic}/compressed" in cameras:
            return f"the camera publishes only {topic}/compressed. Set image_transport:=compressed"
        if topic.removesuffix("/compressed") in cameras:
            return "the camera publishes only raw images. Set image_transport:=raw"
        if cameras:
            return f"nobody publishes it. Set image:=, or remap {_IMAGE}, to {' or '.join(cameras)}"
        return "nobody publishes it, or any image. Is the camera running, in this ROS_DOMAIN_ID?"


def _profile_advice() -> str:
    return (
        "the camera is best effort, and Fast DDS's default shared memory is smaller than a frame. "
        f"In the camera's environment: export {PROFILE_VARIABLES[0]}={shlex.quote(profile_path())}"
    )
