"""Underwater image enhancement and exposure fusion, with or without ROS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from uw_enhance_ros.errors import UwEnhanceError

if TYPE_CHECKING:
    from uw_enhance_ros.enhance.enhancer import Enhancer
    from uw_enhance_ros.fusion.fuser import Fuser

__version__ = "0.1.0"
__all__ = ["Enhancer", "Fuser", "UwEnhanceError"]

# Imported on first use: torch takes seconds to load, and `uw-enhance --help` has no need of it.
_HOMES = {"Enhancer": "enhance.enhancer", "Fuser": "fusion.fuser"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
