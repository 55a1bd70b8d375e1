from typing import NamedTuple

import pytest

from uw_enhance_ros.cli.main import main


def pytest_pycollect_makemodule():
    for name in ("av", "mcap", "rosbags"):
        pytest.importorskip(name)


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys):
    """`uw-enhance` on the CPU, in this process. It must end with `status`."""

    def run(*arguments, status=0):
        ran = Ran(main([*map(str, arguments), "--device", "cpu"]), *capsys.readouterr())
        assert ran.status == status, ran
        return ran

    return run
