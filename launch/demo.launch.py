"""Enhance the simulated dive. With fuse:=true its camera is lamp-lit and brackets."""

from launch import LaunchDescription

from uw_enhance_ros.nodes import launching


def generate_launch_description() -> LaunchDescription:
    return launching.describe(
        ("source", *launching.ENHANCE_ARGUMENTS),
        lambda arguments: [*launching.pipeline(arguments), launching.camera(arguments)],
    )
