import itertools

import numpy as np
import pytest
from nodes.vehicle import message

from uw_enhance_ros import Fuser
from uw_enhance_ros.fusion.brackets import BracketGrouper
from uw_enhance_ros.media.messages import decode

PERIOD = 10**9 // 30
_STARTS = itertools.count(10**15, -(10**12))  # time that jumps back starts a new stream


@pytest.fixture(scope="module")
def exposures(dive):
    return [dive.frame(0, exposure) for exposure in (1.0, 2.2, 0.45)]


@pytest.fixture(scope="module")
def play(shared_vehicle, dive):
    """Sends frames, None for a lost one. Returns the numbers that come out, and the last picture.

    It waits for each bracket that is due, so that the node is never behind and drops none.
    """
    vehicle = shared_vehicle
    vehicle.start("fusion_node", device="cpu")
    camera, output = vehicle.advertise(), vehicle.listen("fused/image")
    vehicle.connect(camera, dive.frame(0), output)

    def wait_for_last(due):
        if due:
            vehicle.rig.wait_for("a bracket", lambda: set(due[-1].payloads) & set(output.stamps))

    def play(frames, size=3):
        start, grouper = next(_STARTS), BracketGrouper(size)
        stamps = range(start, start + len(frames) * PERIOD, PERIOD)
        for stamp, frame in zip(stamps, frames, strict=True):
            if frame is not None:
                camera.publish(message(frame, stamp))
                vehicle.rig.spin(0.03)
                wait_for_last(grouper.push(frame, (stamp - start) / 1e9, stamp))
        wait_for_last(grouper.flush())
        numbers = [stamps.index(stamp) for stamp in output.stamps if stamp in stamps]
        return numbers, decode(output.latest)

    return play


def test_each_bracket_gives_one_frame_under_its_references_stamp(play, shared_vehicle, exposures):
    numbers, picture = play((exposures * 6)[1:-2])
    assert numbers == [2, 5, 8, 11, 14]
    assert np.array_equal(picture, Fuser(device="cpu", order="bgr")(exposures))
    assert shared_vehicle.report(lambda report: report["stream"] == "bracketing")


def test_a_lost_frame_costs_at_most_its_own_bracket(play, shared_vehicle, exposures):
    def damaged(report):
        return int(report["incomplete brackets"]) + int(report["skipped brackets"])

    frames = exposures * 6
    frames[10] = None
    numbers, _ = play(frames)
    assert {0, 3, 6, 12, 15} <= set(numbers) <= set(range(0, 18, 3)) | {11}
    assert damaged(shared_vehicle.report(damaged)) == 1


def test_a_camera_that_is_not_bracketing_passes_through(play, shared_vehicle, exposures):
    numbers, picture = play([exposures[0]] * 8)
    assert numbers == list(range(8))
    assert np.array_equal(picture, exposures[0])
    assert shared_vehicle.report(lambda report: report["stream"] == "not bracketing")


def test_a_wrong_bracket_size_is_named_and_can_be_mended_live(play, shared_vehicle, exposures):
    pair = exposures[1:]
    numbers, _ = play(pair * 8)
    assert numbers[-5:] == [11, 12, 13, 14, 15]  # the first 12 come at once, and overflow queues
    assert shared_vehicle.report(lambda report: "cycles 2 exposures, not 3" in report["stream"])
    assert "missing" in shared_vehicle.set(dictionary="/no/such")
    assert shared_vehicle.set(bracket_size=2) == ""
    numbers, picture = play(pair * 4, size=2)
    assert len(numbers) == 4
    assert np.array_equal(picture, Fuser(device="cpu", order="bgr")(pair))
