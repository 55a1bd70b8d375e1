from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets that are too large, or not ours, to ship. See CONTRIBUTING in the docs."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the public data sets are not at {folder}")
    return folder
