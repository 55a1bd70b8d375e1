"""The nodes' parameters: names, defaults, descriptions and limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from uw_enhance_ros.errors import InputError
from uw_enhance_ros.media.bit_depth import BIT_DEPTHS


def setting(
    default: Any,
    description: str,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    """A parameter of its default's type."""
    about = {"description": description, "limits": limits, "choices": choices}
    return field(default=default, metadata=about)


@dataclass(frozen=True)
class CommonSettings:
    enabled: bool = setting(True, "false passes frames through unprocessed")
    device: str = setting("auto", "auto, cpu, cuda or cuda:N")
    threads: int = setting(2, "the thread limit of torch, OpenCV and our kernels", (1, 256))
    image_transport: str = setting("raw", "which input to take", choices=("raw", "compressed"))
    encoding: str = setting("", "if set, replaces the encoding that the camera names")
    bit_depth: str = setting("auto", "bits in use in 16-bit input", choices=BIT_DEPTHS)
    keep_16_bits: bool = setting(False, "publish 16-bit input in 16 bits, which rviz cannot show")
    jpeg_quality: int = setting(80, "of the compressed output", (1, 100))
    compressed_max_rate: float = setting(0.0, "in Hz; 0 is no limit", (0.0, 1000.0))
    compressed_max_width: int = setting(0, "in pixels; 0 is no limit", (0, 65535))


@dataclass(frozen=True)
class EnhanceSettings(CommonSettings):
    model: str = setting("realtime", "realtime, paper or the path of a model file")
    strength: float = setting(1.0, "0 leaves frames untouched", (0.0, 1.0))
    smoothing: bool = setting(True, "steady the correction over time")


@dataclass(frozen=True)
class FusionSettings(CommonSettings):
    method: str = setting("realtime", "how to fuse", choices=("realtime", "paper"))
    bracket_size: int = setting(3, "exposures in the camera's cycle", (2, 30))
    align: bool = setting(True, "align the exposures and remove ghosts")
    dictionary: str = setting("", "a dictionary file; empty for the shipped one")


Settings = TypeVar("Settings")
_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def updated(settings: Settings, values: Mapping[str, Any]) -> Settings:
    """`settings` with those of `values` that it has, each checked."""
    known: Any = settings
    changes = {
        spec.name: _checked(spec.name, values[spec.name], type(spec.default), spec.metadata)
        for spec in fields(known)
        if spec.name in values
    }
    return replace(known, **changes)


def _checked(name: str, value: Any, kind: type, about: Mapping[str, Any]) -> Any:
    """People write 1 for 1.0, 2.0 for 2, and 12 for "12"."""
    if type(value) is int and kind in (float, str):
        value = kind(value)
    elif type(value) is float and kind is int and value.is_integer():
        value = int(value)
    if type(value) is not kind:
        raise InputError(f"parameter {name} must be {_TYPE_NAMES[kind]}, not {value!r}")
    if about["choices"] and value not in about["choices"]:
        choices = ", ".join(about["choices"])
        raise InputError(f"parameter {name} must be one of {choices}, not {value!r}")
    if about["limits"] and not about["limits"][0] <= value <= about["limits"][1]:
        low, high = about["limits"]
        raise InputError(f"parameter {name} must be from {low} to {high}, not {value}")
    return value
