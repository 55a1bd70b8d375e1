"""Topic names and QoS, as image_transport's users expect them."""

from rclpy.node import Node
from rclpy.qos import QoSPolicyKind
from rclpy.qos_overriding_options import QoSOverridingOptions

from uw_enhance_ros.nodes.parameters import given_at_start

_POLICIES = (
    QoSPolicyKind.RELIABILITY,
    QoSPolicyKind.DURABILITY,
    QoSPolicyKind.HISTORY,
    QoSPolicyKind.DEPTH,
    QoSPolicyKind.DEADLINE,
    QoSPolicyKind.LIVELINESS,
    QoSPolicyKind.LIVELINESS_LEASE_DURATION,
)


def compressed_topic(node: Node, image: str) -> str:
    """`/compressed` under wherever `image` is remapped to."""
    resolved = node.resolve_topic_name(image).removesuffix("/compressed")
    return _remapped(node, f"{image}/compressed") or f"{resolved}/compressed"


def info_topic(node: Node, image: str) -> str:
    """`camera_info` beside wherever `image` is remapped to."""
    resolved = node.resolve_topic_name(image).removesuffix("/compressed")
    return _remapped(node, _info_beside(image)) or _info_beside(resolved)


def overridden_qos(node: Node, topic: str, entity: str) -> QoSOverridingOptions:
    """The policies that the user has set. A declared one could no longer follow the camera."""
    given = given_at_start(node)
    prefix = f"qos_overrides.{node.resolve_topic_name(topic)}.{entity}."
    return QoSOverridingOptions([kind for kind in _POLICIES if prefix + kind.name.lower() in given])


def _info_beside(image: str) -> str:
    return "".join(image.rpartition("/")[:2]) + "camera_info"


def _remapped(node: Node, name: str) -> str | None:
    """Where `name` goes, if the user has a rule for that very name."""
    resolved = node.resolve_topic_name(name)
    return None if resolved == node.resolve_topic_name(name, only_expand=True) else resolved
