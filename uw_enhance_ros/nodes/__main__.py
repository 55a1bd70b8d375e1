"""`python -m uw_enhance_ros.nodes NODE [--ros-args ...]` runs a node with no install."""

import sys

from uw_enhance_ros.nodes.main import run

sys.exit(run(sys.argv.pop(1)))
