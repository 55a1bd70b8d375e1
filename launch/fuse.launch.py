"""Fuse a camera's bracketed exposures, without enhancing them."""

from functools import partial

from launch import LaunchDescription

from uw_enhance_ros.nodes import launching


def generate_launch_description() -> LaunchDescription:
    names = (*launching.CAMERA_ARGUMENTS, *launching.FUSION_ARGUMENTS, "use_sim_time")
    return launching.describe(names, partial(launching.pipeline, enhance=False))
