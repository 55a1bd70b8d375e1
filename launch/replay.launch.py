"""Play a ROS 2 bag's camera through the nodes, on simulated time."""

from pathlib import Path

from launch import Action, LaunchDescription
from launch.actions import ExecuteProcess

from uw_enhance_ros.errors import InputError
from uw_enhance_ros.nodes import launching
from uw_enhance_ros.nodes.dds import large_frames

_START_UP_SECONDS = 5


def generate_launch_description() -> LaunchDescription:
    names = ("bag", "loop", *launching.CAMERA_ARGUMENTS, *launching.ENHANCE_ARGUMENTS)
    return launching.describe(names, _actions)


def _actions(arguments: launching.Arguments) -> list[Action]:
    bag = Path(arguments["bag"]).expanduser()
    if not bag.exists():
        raise InputError(f"bag {bag} does not exist")
    image = arguments["image"].removesuffix("/compressed")
    if not image.startswith("/"):
        image = str(Path("/", arguments["namespace"], image))
    # Only the camera: the bag's own enhanced frames, and its thruster commands, stay silent.
    topics = [image, launching.compressed(image), str(Path(image).with_name("camera_info"))]
    command = ["ros2", "bag", "play", str(bag), "--clock", "100", "--delay", str(_START_UP_SECONDS)]
    command += ["--loop"] * launching.is_on(arguments["loop"]) + ["--topics", *topics]
    player = ExecuteProcess(cmd=command, additional_env=large_frames(), output="screen")
    return [*launching.pipeline({**arguments, "use_sim_time": "true"}), player]
