# Each target sets up what it needs, in a virtual environment in this folder.

PYTHON ?= python3
SOAK_SECONDS ?= 1200

INSTALLED_NUMPY = "numpy==$$($(1) -c 'import numpy; print(numpy.__version__)')"
# Community builds of real rclpy and Fast DDS, for computers without ROS.
ROS_WHEELS := 'ros-jazzy-rclpy[fastrtps]' ros-jazzy-sensor-msgs ros-jazzy-diagnostic-msgs
TORCH := torch==2.13.0
OLDEST := opencv-python-headless==4.5.5.64 'numpy==1.21.5; python_version<"3.11"' \
	'numpy==1.23.2; python_version=="3.11"' 'numpy==1.26.0; python_version>"3.11"'
# Releases of the tools from the time of that NumPy, which pip would take very long to find.
OLDEST_TOOLS := 'contourpy<1.3' 'matplotlib<3.9' 'onnx<1.17' 'scikit-image<0.23' 'scipy<1.12'

ifdef ROS_DISTRO  # a sourced ROS is used, with the NumPy that it was built for and any torch
VENV := .venv-$(ROS_DISTRO)
VENV_OPTIONS := --system-site-packages
BASE := $(call INSTALLED_NUMPY,$(PYTHON))
else
VENV := .venv
BASE := $(TORCH) $(ROS_WHEELS)
endif

export PYTEST_DISABLE_PLUGIN_AUTOLOAD := 1# Jazzy's launch_testing plugin crashes pytest 9

.PHONY: demo test test-oldest soak setup setup-oldest

demo: setup
	$(VENV)/bin/uw-enhance demo

test: setup  # by -m, since a tool that the system supplies has no script in the environment
	$(VENV)/bin/python -m ruff check .
	$(VENV)/bin/python -m ruff format --check .
	$(VENV)/bin/python -m mypy
	$(VENV)/bin/python -m pytest

test-oldest: setup-oldest
	.venv-oldest/bin/pytest

soak: setup
	SOAK_SECONDS=$(SOAK_SECONDS) $(VENV)/bin/python -m pytest -s test/nodes/test_soak.py

setup: $(VENV)/ready
setup-oldest: .venv-oldest/ready

$(VENV)/ready: setup.py Makefile
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)
	$(VENV)/bin/pip install --quiet $(BASE) --editable '.[tools,test,lint]'
	touch $@

# As on a robot: old packages come first, and the README's pip line must leave them as they are.
KEPT = .venv-oldest/bin/pip freeze | grep -E '^(numpy|opencv-python-headless|torch)=='
.venv-oldest/ready: setup.py Makefile
	$(PYTHON) -m venv --clear .venv-oldest
	.venv-oldest/bin/pip install --quiet $(TORCH) $(OLDEST)
	$(KEPT) > .venv-oldest/kept.txt
	.venv-oldest/bin/pip install --quiet torch 'numba!=0.58.0' safetensors 'setuptools<80' \
		$(call INSTALLED_NUMPY,.venv-oldest/bin/python)
	$(KEPT) | diff .venv-oldest/kept.txt -
	.venv-oldest/bin/pip install --quiet --requirement .venv-oldest/kept.txt $(ROS_WHEELS) \
		$(OLDEST_TOOLS) cv-bridge --editable '.[tools,test]'
	touch $@
