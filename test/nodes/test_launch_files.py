"""The launch files, through `ros2 launch` on the installed package."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from importlib.util import find_spec

import psutil
import pytest

if not find_spec("launch_ros"):
    pytest.skip("launch_ros comes only with a ROS install", allow_module_level=True)
if not shutil.which("ros2") or subprocess.call(["ros2", "pkg", "prefix", "uw_enhance_ros"]):
    pytest.skip("build the package with colcon, and source it", allow_module_level=True)


def command(vehicle, name, *arguments):
    return ["ros2", "launch", "uw_enhance_ros", name, f"namespace:={vehicle.name}", *arguments]


@contextmanager
def launched(vehicle, *words):
    with (vehicle.folder / "log").open("ab") as log:
        process = subprocess.Popen(
            command(vehicle, *words), stdout=log, stderr=log, start_new_session=True
        )
    try:
        yield psutil.Process(process.pid)
    finally:
        os.killpg(process.pid, signal.SIGINT)  # as a terminal's Ctrl-C
        status = process.wait(30)
    assert status == 0 and "finished cleanly" in vehicle.log and "Traceback" not in vehicle.log


def test_a_camera_is_enhanced_and_a_node_that_dies_comes_back(vehicle, reef, tmp_path):
    parameters = tmp_path / "mine.yaml"
    parameters.write_text("/**/enhance_node: {ros__parameters: {model: paper, device: gpu}}")
    camera, output = vehicle.advertise("front/image"), vehicle.listen()
    arguments = f"image:={camera.topic_name}", f"params_file:={parameters}", "device:=cpu"
    with launched(vehicle, "enhance.launch.py", *arguments) as launch:
        vehicle.connect(camera, reef, output)
        assert vehicle.report()["model"] == "paper"
        launch.children()[0].kill()
        vehicle.rig.spin(0.5)
        vehicle.connect(camera, reef, output)


def test_fusion_runs_alone(vehicle, reef):
    camera, output = vehicle.advertise(), vehicle.listen("fused/image")
    with launched(vehicle, "fuse.launch.py", "bracket_size:=4") as launch:
        vehicle.connect(camera, reef, output)
        assert len(launch.children()) == 1


def test_the_demo_chains_fusion_into_enhancement(vehicle):
    fused, enhanced = vehicle.listen("fused/image"), vehicle.listen()
    with launched(vehicle, "demo.launch.py", "fuse:=true"):
        vehicle.rig.wait_for("frames", lambda: len(set(enhanced.stamps) & set(fused.stamps)) > 5)
        assert vehicle.report(lambda report: "stream" in report)["stream"] == "bracketing"


@pytest.mark.parametrize(
    ("name", "argument", "cause"),
    [
        ("enhance.launch.py", "params_file:=/no/such.yaml", "cannot read params_file"),
        ("fuse.launch.py", "bracket_size:=three", "whole number"),
        ("replay.launch.py", "bag:=/no/such", "does not exist"),
    ],
)
def test_a_mistake_is_named(vehicle, name, argument, cause):
    ran = subprocess.run(
        command(vehicle, name, argument), capture_output=True, text=True, timeout=60
    )
    assert ran.returncode and cause in ran.stdout + ran.stderr
    assert "Traceback" not in ran.stdout + ran.stderr
