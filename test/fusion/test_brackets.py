import itertools
import weakref

import numpy as np
import pytest

from uw_enhance_ros.errors import InputError
from uw_enhance_ros.fusion.brackets import BracketGrouper

DARK, MID, BRIGHT = CYCLE = (40, 100, 180)


def flat(level, shape=(6, 8, 3), dtype=np.uint8):
    return np.full(shape, level, dtype)


def stream(cycle=CYCLE, turns=8, pause=0.0, lost=(), start=0.0):
    """(level, stamp, number) of each frame that arrives from a 30 Hz camera."""
    return [
        (level, start + number / 30 + pause * (number // len(cycle)), number)
        for number, level in enumerate(list(cycle) * turns)
        if number not in lost
    ]


def push_all(grouper, shots):
    return [
        bracket.payloads
        for level, stamp, number in shots
        for bracket in grouper.push(flat(level), stamp, number)
    ]


def runs(first, last, size=3):
    return [list(range(start, start + size)) for start in range(first, last, size)]


@pytest.mark.parametrize("cycle", [*itertools.permutations(CYCLE), (60, 140), (9, 12, 30, 70, 150)])
def test_any_exposure_order_and_size_is_grouped_from_the_first_frame(cycle):
    grouper = BracketGrouper(len(cycle))
    assert push_all(grouper, stream(cycle)) == runs(0, 8 * len(cycle), len(cycle))
    assert (grouper.state, grouper.incomplete, grouper.skipped) == ("bracketing", 0, 0)


def test_a_bracket_comes_with_its_last_frame_and_holds_the_frames_given():
    grouper = BracketGrouper()
    push_all(grouper, stream(turns=2))
    frames = [flat(level) for level in CYCLE]
    results = [grouper.push(frame, (6 + index) / 30, index) for index, frame in enumerate(frames)]
    assert results[:2] == [[], []]
    assert all(ours is theirs for ours, theirs in zip(frames, results[2][0].frames, strict=True))


def test_a_start_in_mid_cycle_loses_nothing():
    assert push_all(BracketGrouper(), stream(lost={0})) == runs(1, 22)


@pytest.mark.parametrize("missed", [0, 1, 2])
@pytest.mark.parametrize("pause", [0.05, 2.0])
def test_bursts_are_never_mixed(missed, pause):
    groups = push_all(BracketGrouper(), stream(pause=pause, lost=range(missed)))
    assert groups == runs(3 if missed else 0, 24)


def test_gaps_that_follow_the_exposure_time_are_not_taken_for_pauses():
    stamps = np.cumsum([0.01, 0.04, 0.16] * 8)
    groups = push_all(BracketGrouper(), zip(CYCLE * 8, stamps, range(24), strict=True))
    assert groups == runs(2, 23)


def test_a_bracket_without_its_middle_exposure_is_fused():
    grouper = BracketGrouper()
    assert push_all(grouper, stream(lost={10})) == [*runs(0, 9), [9, 11], *runs(12, 24)]
    assert (grouper.incomplete, grouper.skipped) == (1, 0)


@pytest.mark.parametrize("lost", [{9}, {11}, {9, 11}, {10, 11}])
def test_a_bracket_that_would_flash_is_skipped(lost):
    grouper = BracketGrouper()
    assert push_all(grouper, stream(pause=0.5, lost=lost)) == runs(0, 9) + runs(12, 24)
    assert (grouper.incomplete, grouper.skipped) == (0, 1)


def test_frames_a_whole_lost_turn_apart_are_not_joined():
    groups = push_all(BracketGrouper(), stream(lost={10, 11, 12}))
    assert groups == runs(0, 9) + runs(13, 22)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("pause", [0, 0.4])
def test_random_losses_in_a_changing_scene_never_mix_turns_or_flash(seed, pause):
    random = np.random.default_rng(seed)
    shots = [
        (level * (1 + 0.3 * np.sin(number / 40)), stamp + random.normal(0, 0.002), number)
        for level, stamp, number in stream(turns=100, pause=pause)
        if random.random() > 0.1
    ]
    groups = [group for group in push_all(BracketGrouper(), shots) if group[0] > 40]
    assert len(groups) > 55
    assert all(len(group) > 1 and group[-1] - group[0] < 3 for group in groups)
    assert all({0, 2} <= {number % 3 for number in group} for group in groups)
    assert not pause or all(group[0] // 3 == group[-1] // 3 for group in groups)


@pytest.mark.parametrize(
    "levels",
    [
        [100] * 40,
        [0, 0, 1, 0] * 10,
        [100] * 10 + [200] * 10 + [20] * 10,
        [100] * 10 + [220] + [100] * 10,
        [100, 101, *range(100, 10, -8)],
        list(np.random.default_rng(0).normal(100, 1.5, 200)),
    ],
    ids=["steady", "black", "lamp switched", "strobe", "fade", "caustics"],
)
def test_a_camera_that_is_not_bracketing_passes_at_once_from_its_second_frame(levels):
    grouper = BracketGrouper()
    results = [push_all(grouper, [(level, n / 30, n)]) for n, level in enumerate(levels)]
    assert results == [[], [[0], [1]], *([[n]] for n in range(2, len(levels)))]
    assert grouper.state == "not bracketing"


def test_a_camera_may_start_and_stop_bracketing():
    levels = [MID] * 10 + list(CYCLE) * 8 + [MID] * 10
    grouper = BracketGrouper()
    groups = push_all(grouper, [(level, n / 30, n) for n, level in enumerate(levels)])
    assert [group for group in groups if len(group) == 3] == runs(15, 33)
    assert groups[-6:] == [[n] for n in range(38, 44)]
    assert grouper.state == "not bracketing"


@pytest.mark.parametrize("after", [(100, 180, 240), (15, 40, 100), (180, 100, 40), (90, 110, 135)])
def test_grouping_recovers_from_a_sudden_change_of_light_or_order(after):
    levels = list(CYCLE) * 4 + list(after) * 10
    groups = push_all(BracketGrouper(), [(level, n / 30, n) for n, level in enumerate(levels)])
    assert groups[-5:] == runs(groups[-5][0], groups[-5][0] + 15)
    assert groups[-1][-1] >= len(levels) - 3


def test_a_wrong_bracket_size_is_named():
    grouper = BracketGrouper(3)
    assert push_all(grouper, stream((20, 50, 100, 180))) == [[n] for n in range(32)]
    assert grouper.state == "not fusing: the camera cycles 4 exposures, not 3"


@pytest.mark.parametrize("change", [{"shape": (4, 4, 3)}, {"shape": (6, 8)}, {"dtype": np.uint16}])
def test_a_change_of_format_starts_a_new_stream(change):
    grouper = BracketGrouper()
    push_all(grouper, stream(turns=3)[:-2])
    scale = 257 if "dtype" in change else 1
    groups = [
        bracket.payloads
        for level, stamp, number in stream(turns=3, start=0.24)
        for bracket in grouper.push(flat(level * scale, **change), stamp, number)
    ]
    assert groups == runs(0, 9)


def test_time_jumping_back_starts_a_new_stream():
    groups = push_all(BracketGrouper(), stream(turns=3, start=50)[:-2] + stream(turns=3))
    assert groups == runs(0, 6) + runs(0, 9)


def test_stamps_that_never_advance_leave_brightness_to_decide():
    shots = [(level, 0.0, number) for level, _, number in stream(lost={10})]
    assert push_all(BracketGrouper(), shots) == [*runs(0, 9), [9, 11], *runs(12, 24)]


@pytest.mark.parametrize(
    ("levels", "expected"),
    [([], []), ([MID], [[0]]), (CYCLE, [[0, 1, 2]]), ([*CYCLE, DARK], [[0, 1, 2]])],
)
def test_flush_settles_a_short_stream(levels, expected):
    grouper = BracketGrouper()
    assert push_all(grouper, [(level, n / 30, n) for n, level in enumerate(levels)]) == []
    assert [bracket.payloads for bracket in grouper.flush()] == expected
    assert grouper.flush() == []


def test_bursts_go_on_after_a_flush():
    grouper, shots = BracketGrouper(), stream(pause=3)
    groups = push_all(grouper, shots[:3]) + [bracket.payloads for bracket in grouper.flush()]
    assert groups + push_all(grouper, shots[3:]) == runs(0, 24)


def test_erratic_light_keeps_memory_bounded_and_frames_in_order():
    grouper, alive, numbers = BracketGrouper(), [], []
    for number, level in enumerate(np.random.default_rng(0).integers(0, 256, 1000)):
        frame = flat(level)
        alive = [*(held for held in alive if held() is not None), weakref.ref(frame)]
        numbers += [n for bracket in grouper.push(frame, number, number) for n in bracket.payloads]
        assert len(alive) <= 12
    assert numbers == sorted(set(numbers))
    assert len(numbers) > 800


@pytest.mark.parametrize("size", [1, 31, 2.5, True])
def test_a_bad_size_is_refused(size):
    with pytest.raises(InputError, match="2 to 30 exposures"):
        BracketGrouper(size)
