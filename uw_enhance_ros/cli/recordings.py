"""Arguments of the commands that read recordings: `enhance`, `fuse` and `evaluate`."""

import argparse
import math
import re
from typing import TYPE_CHECKING

from uw_enhance_ros.cli import options

if TYPE_CHECKING:
    from uw_enhance_ros.media.sources import Reading
    from uw_enhance_ros.offline.processes import Computing, Fusion, Publishing


def add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--topic",
        action="append",
        default=[],
        help="a camera of the bag; repeat it for several (default: all)",
    )
    parser.add_argument(
        "--fps",
        type=non_negative,
        default=0,
        help="read a folder as consecutive frames at this rate (default: unrelated stills)",
    )
    options.add_pixel_format(parser)


def reading(arguments: argparse.Namespace) -> "Reading":
    from uw_enhance_ros.media.sources import Reading

    return Reading(arguments.topic, arguments.encoding, arguments.bit_depth, arguments.fps)


def computing(arguments: argparse.Namespace) -> "Computing":
    from uw_enhance_ros.offline.processes import Computing

    return Computing(arguments.device, arguments.threads)


def add_fusion(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("fusion")
    group.add_argument(
        "--method", choices=("realtime", "paper"), default="realtime", help="default: realtime"
    )
    group.add_argument(
        "--bracket-size",
        type=options.positive,
        default=3,
        metavar="N",
        help="exposures in each cycle of a stream (default: 3)",
    )
    group.add_argument(
        "--no-align", dest="align", action="store_false", help="for a still camera and scene"
    )
    group.add_argument("--dictionary", type=options.path, help="a file from learn-dictionary")


def fusion(arguments: argparse.Namespace) -> "Fusion":
    from uw_enhance_ros.offline.processes import Fusion

    return Fusion(arguments.method, arguments.bracket_size, arguments.align, arguments.dictionary)


def add_publishing(parser: argparse.ArgumentParser) -> None:
    bags = parser.add_argument_group("new topics in a bag")
    bags.add_argument(
        "--jpeg-quality",
        type=int,
        choices=range(1, 101),
        default=80,
        metavar="1..100",
        help="of compressed images (default: 80, as the nodes')",
    )
    bags.add_argument(
        "--keep-16-bits", action="store_true", help="do not round 16-bit images to 8 bits"
    )
    bags.add_argument(
        "--suffix",
        type=_topic_word,
        default="",
        metavar="NAME",
        help="write enhanced_NAME/image or fused_NAME/image, where the plain name is taken",
    )


def publishing(arguments: argparse.Namespace) -> "Publishing":
    from uw_enhance_ros.offline.processes import Publishing

    return Publishing(arguments.jpeg_quality, arguments.keep_16_bits, arguments.suffix)


def non_negative(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be a number from 0 up, not {text!r}")
    return float(text)


def _topic_word(text: str) -> str:
    if not re.fullmatch(r"\w*", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"must be letters, digits and _, not {text!r}")
    return text
