"""Arguments that several commands share."""

import argparse
from pathlib import Path


def path(text: str) -> Path:
    return Path(text).expanduser()


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"must be from 0 to {2**32 - 1}, not {text!r}")
    return int(text)


def add_output(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("-o", "--output", type=path, required=True, help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace an existing output")


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="realtime", help="realtime (default), paper or a file")


def add_computer(parser: argparse.ArgumentParser) -> None:
    """`run` passes `threads` to `threads.limit_threads`."""
    parser.add_argument("--device", default="auto", help="auto (default), cpu, cuda or cuda:N")
    parser.add_argument(
        "--threads", type=positive, default=0, help="CPU threads (default: one per core)"
    )


def add_pixel_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding", default="", help="ROS encoding of the pixels, such as bayer_rggb16"
    )
    parser.add_argument(
        "--bit-depth",
        choices=("auto", "10", "12", "14", "16"),
        default="auto",
        help="bits in use in 16-bit input (default: auto)",
    )
