"""A node that only republishes: the baseline for the real nodes' rate and latency."""

from rclpy.node import Node
from sensor_msgs.msg import Image

from uw_enhance_ros.nodes.matching import MatchingSubscription


class RelayNode(Node):
    def __init__(self) -> None:
        super().__init__("relay_node")
        publisher = self.create_publisher(Image, "relayed/image", 5)
        images = MatchingSubscription(self, Image, "image_raw", publisher.publish, depth=10)
        self.create_timer(0.2, images.follow)
