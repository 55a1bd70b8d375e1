import itertools

import numpy as np
import pytest
from nodes.vehicle import message

from uw_enhance_ros import Fuser
from uw_enhance_ros.media.messages import decode

PERIOD = 10**9 // 30
_STARTS = itertools.count(10**15, -(10**12))  # time that jumps back starts a new stream


@pytest.fixture(scope="module")
def exposures(dive):
    return [dive.frame(0, exposure) for exposure in (1.0, 2.2, 0.45)]


@pytest.fixture(scope="module")
def play(shared_vehicle, dive):
    """Sends frames, None for a lost one, until `count` have come out. Returns their numbers."""
    vehicle = shared_vehicle
    vehicle.start("fusion_node", device="cpu")
    camera, output = vehicle.advertise(), vehicle.listen("fused/image")
    vehicle.connect(camera, dive.frame(0), output)

    def play(frames, count):
        output.clear()
        start = next(_STARTS)
        for number, frame in enumerate(frames):
            if frame is not None:
                camera.publish(message(frame, start + number * PERIOD))
                vehicle.rig.spin(0.06)
        vehicle.rig.wait_for(f"{count} frames", lambda: len(output.stamps) >= count)
        return [(stamp - start) // PERIOD for stamp in output.stamps], decode(output.latest)

    return play


def test_each_bracket_gives_one_frame_under_its_references_stamp(play, shared_vehicle, exposures):
    numbers, picture = play((exposures * 6)[1:-2], 5)
    assert numbers == [2, 5, 8, 11, 14]
    assert np.array_equal(picture, Fuser(device="cpu", order="bgr")(exposures))
    assert shared_vehicle.report()["stream"] == "bracketing"


def test_a_lost_frame_costs_at_most_its_own_bracket(play, shared_vehicle, exposures):
    frames = exposures * 6
    frames[10] = None
    numbers, _ = play(frames, 5)
    assert {0, 3, 6, 12} <= set(numbers) <= set(range(0, 18, 3)) | {11}
    report = shared_vehicle.report()
    assert int(report["incomplete brackets"]) + int(report["skipped brackets"]) == 1


def test_a_camera_that_is_not_bracketing_passes_through(play, shared_vehicle, exposures):
    numbers, picture = play([exposures[0]] * 8, 8)
    assert numbers[-8:] == list(range(8))
    assert np.array_equal(picture, exposures[0])
    assert shared_vehicle.report()["stream"] == "not bracketing"


def test_a_wrong_bracket_size_is_named_and_can_be_mended_live(play, shared_vehicle, exposures):
    pair = exposures[1:]
    play(pair * 8, 16)
    assert "cycles 2 exposures, not 3" in shared_vehicle.report()["stream"]
    assert "missing" in shared_vehicle.set(dictionary="/no/such")
    assert shared_vehicle.set(bracket_size=2) == ""
    numbers, picture = play(pair * 4, 4)
    assert len(numbers) == 4
    assert np.array_equal(picture, Fuser(device="cpu", order="bgr")(pair))
