"""Open rviz alone, topside, on the compressed topics."""

from launch import Action, LaunchDescription

from uw_enhance_ros.nodes import launching


def generate_launch_description() -> LaunchDescription:
    return launching.describe(("image", "namespace", "fuse", "use_sim_time"), _actions)


def _actions(arguments: launching.Arguments) -> list[Action]:
    topics = {"raw": arguments["image"], "enhanced": "enhanced/image"}
    if launching.is_on(arguments["fuse"]):
        topics["fused"] = "fused/image"
    return [launching.viewer(arguments, {k: launching.compressed(v) for k, v in topics.items()})]
