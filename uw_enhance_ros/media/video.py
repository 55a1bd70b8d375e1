"""Video files, with their true timestamps, through PyAV."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from uw_enhance_ros.errors import InputError, require_extra
from uw_enhance_ros.frames import Frame, check_size
from uw_enhance_ros.media.losses import Losses

require_extra("reading a video", "av")

import av  # noqa: E402
from av.video.reformatter import VideoReformatter  # noqa: E402

_ENCODERS = {
    "libx264": {"crf": "18", "preset": "veryfast"},
    "libvpx-vp9": {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "6"},
    "ffv1": {},
}
_FORMATS = {(2, 1): "gray", (2, 2): "gray16le", (3, 1): "bgr24", (3, 2): "bgr48le"}  # by array
# FFmpeg's default conversion darkens a picture by two levels. PyAV 17 has no names for its flags.
_ACCURATE = 0x2 | 0x40000 | 0x2000  # BILINEAR, ACCURATE_RND and FULL_CHR_H_INT
# Before version 19, PyAV refuses a file whose tags are not UTF-8.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
_LIMITED_RANGE, _FULL_RANGE = 1, 2
_RGB, _BT709, _BT601 = 0, 1, 5  # FFmpeg's colour spaces
_OTHER_MATRICES = (_BT709, 4, 7, 9)  # with FCC, SMPTE 240M and BT.2020
_REPLACED_BY_BT709 = (_RGB, 9) if av.__version__ < "19" else (_RGB,)  # 17 cannot write BT.2020


class VideoFrame(NamedTuple):
    frame: Frame  # BGR or grey, full range, as stored: a player may still turn it
    pts: int
    time: float


class Video:
    """The first picture stream of a file, and its sound.

    The file stays open for as long as this object lives, because packets refer to their streams.
    """

    def __init__(self, path: Path, losses: Losses) -> None:
        self.path = path
        self._losses = losses
        try:
            # The prefix keeps a name such as "12:30.mp4" from being read as a protocol.
            self._container = av.open(f"file:{path}", "r", **_ANY_TAGS)
        except av.FFmpegError as error:
            raise InputError(
                f"cannot read {path} as an image, a video or a bag: {error.strerror}"
            ) from error
        streams = self._container.streams
        if not streams.video or not streams.video[0].codec_context:
            raise InputError(f"{path} holds no video that can be decoded")
        self.stream = streams.video[0]
        self.sounds = list(streams.audio)
        self._sound_times: dict[int, int] = {}
        self.metadata = self._container.metadata
        self.rate = self.stream.guessed_rate or Fraction(30)
        self.time_base = self.stream.time_base or 1 / self.rate
        self._duration = (self._container.duration or 0) / av.time_base
        self.count = self.stream.frames or round(self._duration * self.rate)  # 0 if unknown
        self.first: Any = None  # the first decoded picture, which knows the rotation and colours

    def read(self) -> Iterator[Any]:
        """Each `VideoFrame`, and between them the packets of sound. It can be read once."""
        _use_threads(self.stream.codec_context)
        converter = VideoReformatter()
        interval = max(1, round(1 / (self.rate * self.time_base)))
        pts = None
        for packet in self._packets():
            if packet.stream.type == "audio":
                if packet.dts is not None and self._is_in_order(packet):
                    yield packet
                continue
            for picture in self._decode(packet):
                self.first = self.first or picture
                following = 0 if pts is None else pts + interval
                usable = picture.pts is not None and (pts is None or picture.pts > pts)
                pts = picture.pts if usable else following
                check_size(picture.width, picture.height)
                yield VideoFrame(_pixels(picture, converter), pts, float(pts * self.time_base))
        if self.first is None:
            raise InputError(f"{self.path} holds no frame that can be decoded")

    def upright(self, frame: Frame) -> Frame:
        """`frame` as a player shows it."""
        return np.ascontiguousarray(np.rot90(frame, round(self.first.rotation / 90)))

    def _packets(self) -> Iterator[Any]:
        start, end = (self._container.start_time or 0) / av.time_base, 0.0
        try:
            for packet in self._container.demux(self.stream, *self.sounds):
                if packet.pts is not None:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                yield packet
        except av.FFmpegError:
            flush = av.Packet()
            flush.stream = self.stream
            yield flush
        if 0 < end < min(start, 0) + self._duration - max(0.5, 2 / float(self.rate)):
            self._losses.state(
                f"{self.path.name} is cut off: it ends at {end:.1f} s of {self._duration:.1f} s"
            )

    def _is_in_order(self, packet: Any) -> bool:
        """No container takes sound whose clock steps back."""
        if packet.dts <= self._sound_times.get(packet.stream.index, -math.inf) or (
            packet.pts is not None and packet.pts < packet.dts
        ):
            self._losses.state(f"{self.path.name} has sound out of order, which is left out")
            return False
        self._sound_times[packet.stream.index] = packet.dts
        return True

    def _decode(self, packet: Any) -> list[Any]:
        try:
            return packet.decode()
        except av.FFmpegError as error:
            self._losses.skip(f"a frame of {self.path.name}: {error.strerror}")
            return []


class VideoWriter:
    """Writes frames with the timing, rotation, colour tags and sound of the video they came from.

    The codec is H.264, or VP9 in a .webm. Lossless FFV1 stays FFV1.
    """

    def __init__(self, path: Path, like: Video) -> None:
        self._like = like
        self._converter: Any = VideoReformatter()
        self._early_sound: list[Any] = []  # nothing can be written before the picture is known
        self._started = False
        self._matrix: int | None = None
        try:
            self._container = av.open(f"file:{path}", "w")
        except (ValueError, av.FFmpegError) as error:
            raise InputError(f"{path.name} must be named as a video, such as .mp4") from error
        self._container.metadata.update(like.metadata)
        self._codec = "libvpx-vp9" if path.suffix.lower() == ".webm" else "libx264"
        if like.stream.codec_context.name == "ffv1" and "ffv1" in self._container.supported_codecs:
            self._codec = "ffv1"
        try:
            self._stream: Any = self._container.add_stream(
                self._codec, like.rate, _ENCODERS[self._codec]
            )
            self._sounds = {
                sound.index: self._container.add_stream_from_template(sound)
                for sound in like.sounds
            }
        except ValueError as error:
            raise InputError(f"{path.name} cannot hold this video ({error}): use .mkv") from error

    def write(self, frame: Frame, pts: int) -> None:
        picture = av.VideoFrame.from_numpy_buffer(frame, _FORMATS[frame.ndim, frame.itemsize])
        with _as_os_error():
            if not self._started:
                self._start(frame)
            codec = self._stream.codec_context
            picture = self._converter.reformat(
                picture,
                codec.width,
                codec.height,
                codec.pix_fmt,
                dst_colorspace=self._matrix,
                interpolation=_ACCURATE,
                src_color_range=_FULL_RANGE,
                dst_color_range=codec.color_range,
            )
            picture.pts, picture.time_base = pts, self._like.time_base
            self._container.mux(self._stream.encode(picture))
        while self._early_sound:
            self.write_sound(self._early_sound.pop(0))

    def write_sound(self, packet: Any) -> None:
        if not self._started:
            self._early_sound.append(packet)
            return
        packet.stream = self._sounds[packet.stream.index]
        with _as_os_error():
            self._container.mux(packet)

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            with suppress(av.FFmpegError):
                self._container.close()
            return
        with _as_os_error():
            self._container.mux(self._stream.encode())
            self._container.close()

    def _start(self, frame: Frame) -> None:
        self._started = True
        stream, codec, first = self._stream, self._stream.codec_context, self._like.first
        codec.height, codec.width = frame.shape[:2]
        stream.time_base = codec.time_base = self._like.time_base
        _use_threads(codec)
        if self._like.stream.sample_aspect_ratio:
            codec.sample_aspect_ratio = self._like.stream.sample_aspect_ratio
        if matrix := first.side_data.get("DISPLAYMATRIX"):
            stream.set_display_matrix(np.frombuffer(matrix, np.int32).tolist())
        codec.color_primaries, codec.color_trc = first.color_primaries, first.color_trc
        deep = frame.itemsize == 2
        if self._codec == "ffv1":
            grey = _FORMATS[2, frame.itemsize]
            codec.pix_fmt = grey if frame.ndim == 2 else "gbrp16le" if deep else "bgr0"
            codec.color_range = _FULL_RANGE
            return
        chroma = "444" if codec.width % 2 or codec.height % 2 else "420"
        codec.pix_fmt = f"yuv{chroma}p{'10le' * deep}"
        codec.color_range = _LIMITED_RANGE
        codec.colorspace = _BT709 if first.colorspace in _REPLACED_BY_BT709 else first.colorspace
        self._matrix = codec.colorspace if codec.colorspace in _OTHER_MATRICES else _BT601


def _use_threads(codec: Any) -> None:
    """As many as OpenCV is allowed, up to the 16 that FFmpeg advises."""
    codec.thread_type, codec.thread_count = "AUTO", min(cv2.getNumThreads(), 16)


def _pixels(picture: Any, converter: Any) -> Frame:
    components = picture.format.components
    grey, deep = len(components) == 1 and not picture.format.has_palette, components[0].bits > 8
    converted = converter.reformat(
        picture,
        format=_FORMATS[2 if grey else 3, 2 if deep else 1],
        interpolation=None if deep else _ACCURATE,  # which gives wrong colours at 16 bits
    )
    return np.ascontiguousarray(converted.to_ndarray())


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror) from error
