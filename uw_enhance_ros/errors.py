"""The errors that users can cause. Each message names the cause and, where there is one, a fix."""

from importlib.util import find_spec


class UwEnhanceError(Exception):
    """Base of all our errors: the command line and the nodes report these without a traceback."""


class InputError(UwEnhanceError, ValueError):
    """A frame, file or setting that cannot be used."""


class ModelError(UwEnhanceError):
    """A model, dictionary or checkpoint file that is missing, damaged or foreign."""


class DeviceError(UwEnhanceError):
    """A device that was asked for and does not work."""


def require_extra(job: str, *modules: str) -> None:
    """Fail with an install line unless the optional modules that `job` needs are present."""
    if missing := " ".join(name for name in modules if find_spec(name) is None):
        import numpy  # named with its version, so that pip leaves the one that ROS was built for

        raise UwEnhanceError(
            f"{job} needs packages that are not installed: "
            f"pip install {missing} numpy=={numpy.__version__}"
        )
