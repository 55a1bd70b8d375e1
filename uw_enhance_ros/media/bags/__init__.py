"""ROS 1 and ROS 2 bags, streamed in the order of recording, with no ROS installed.

rosbags' own readers refuse a file that was cut off, and its ROS 2 writer can neither write
Humble's metadata version nor copy a topic that has no definition. So records are walked here.
"""

from uw_enhance_ros.errors import require_extra

require_extra("reading a bag", "rosbags", "mcap")
