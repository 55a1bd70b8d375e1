"""ROS 1 .bag files."""

import io
import struct
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from rosbags.rosbag1 import Writer
from rosbags.rosbag1.reader import Header, RecordType, read_uint32
from rosbags.typesys.msg import normalize_msgtype

from uw_enhance_ros.errors import UwEnhanceError
from uw_enhance_ros.media.bags.storage import ChunkedFile, Record, Topic, decompress


class Ros1File(ChunkedFile):
    suffix = ".bag"
    identifier = "ros1"
    magic = b"#ROSBAG V2.0\n"

    def _count_from_index(self, stream: BinaryIO) -> Counter[Topic] | None:
        stream.seek(len(self.magic))
        header = Header.read(stream)
        if header.get("encryptor"):
            raise UwEnhanceError(f"{self.name} is encrypted: run `rosbag decrypt` on it first")
        if not 0 < header.get_uint64("index_pos") <= self.path.stat().st_size:
            return None
        stream.seek(header.get_uint64("index_pos"))
        for _ in range(header.get_uint32("conn_count")):
            self._add_topic(Header.read(stream, RecordType.CONNECTION), stream)
        counts = Counter(dict.fromkeys(self.topics.values(), 0))
        for _ in range(header.get_uint32("chunk_count")):
            Header.read(stream, RecordType.CHUNK_INFO)
            for key, count in struct.iter_unpack("<II", stream.read(read_uint32(stream))):
                counts[self.topics[key]] += count
        return counts

    def create_like(self, path: Path, topics: Sequence[Topic]) -> "Ros1Writer":
        return Ros1Writer(path, topics, self.compression)

    def _walk(
        self, stream: BinaryIO, end: int, names: Container[str] | None, nested: bool = False
    ) -> Iterator[Record]:
        while stream.tell() < end:
            header = Header.read(stream)
            kind = header.get_uint8("op")
            if kind == RecordType.CONNECTION:
                self._add_topic(header, stream)
                continue
            length = read_uint32(stream)
            start = stream.tell()
            stop = start + length
            if kind == RecordType.CHUNK and not nested:
                stop = stop if length else end + 1  # the size is filled in when a chunk is closed
                chunk = self._open_chunk(header, stream, min(stop, end), names)
                yield from self._walk_chunk(chunk, start, whole=stop <= end)
            elif stop > end:
                raise EOFError
            elif kind == RecordType.MSGDATA:
                topic = self.topics[header.get_uint32("conn")]
                if names is None or topic.name in names:
                    yield Record(topic, header.get_time("time"), stream.read(length), self.part)
            stream.seek(stop)
        if not nested and not self._indexed:
            raise EOFError

    def _open_chunk(
        self, header: Header, stream: BinaryIO, end: int, names: Container[str] | None
    ) -> Iterator[Record]:
        compression = header.get_string("compression")
        if compression != "none":
            content = decompress(compression, stream.read(end - stream.tell()))
            self.compression = compression
            stream, end = io.BytesIO(content), len(content)
        yield from self._walk(stream, end, names, nested=True)

    def _add_topic(self, header: Header, stream: BinaryIO) -> None:
        fields = Header.read(stream)
        topic = Topic(
            header.get_string("topic"),
            normalize_msgtype(fields.get_string("type")),
            "ros1",
            fields["message_definition"],
            "ros1msg",
            fields.get_string("md5sum"),
            extras=tuple(
                (key, fields.get_string(key)) for key in ("callerid", "latching") if fields.get(key)
            ),
        )
        self._learn(header.get_uint32("conn"), topic)


class _LeanWriter(Writer):
    def write_chunk(self, chunk: Any) -> None:
        """rosbags keeps an entry for every message, though from here on it only counts them."""
        super().write_chunk(chunk)
        chunk.connections = {key: range(len(found)) for key, found in chunk.connections.items()}


class Ros1Writer:
    def __init__(self, path: Path, topics: Sequence[Topic], compression: str) -> None:
        self._writer = _LeanWriter(path)
        if compression:
            self._writer.set_compression(Writer.CompressionFormat[compression.upper()])
        self._writer.open()
        self._connections = {topic: self._connect(topic) for topic in topics}

    def _connect(self, topic: Topic) -> Any:
        extras = dict(topic.extras)
        return self._writer.add_connection(
            topic.name,
            topic.type,
            msgdef=topic.definition.decode(errors="replace"),
            md5sum=topic.type_hash,
            callerid=extras.get("callerid"),
            latching=int(extras["latching"] == "1") if "latching" in extras else None,
        )

    def write(self, record: Record) -> None:
        self._writer.write(self._connections[record.topic], record.time, record.data)

    def finish(self, metadata: dict[str, Any] | None, sources: Sequence[Ros1File]) -> None:
        self._writer.close()

    def abandon(self) -> None:
        with suppress(OSError):
            if self._writer.bio:
                self._writer.bio.close()
