"""`python -m uw_enhance_ros` is `uw-enhance`."""

import sys

from uw_enhance_ros.cli.main import main

sys.exit(main())
