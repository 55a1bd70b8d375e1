"""Enhance a camera. With fuse:=true, fuse its bracketed exposures first."""

from launch import LaunchDescription

from uw_enhance_ros.nodes import launching


def generate_launch_description() -> LaunchDescription:
    names = (*launching.CAMERA_ARGUMENTS, *launching.ENHANCE_ARGUMENTS, "use_sim_time")
    return launching.describe(names, launching.pipeline)
