"""MCAP files."""

import io
import struct
import zlib
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import yaml
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.writer import CompressionType, Writer
from rosbags.typesys.msg import denormalize_msgtype, normalize_msgtype

from uw_enhance_ros.media.bags.storage import ChunkedFile, Record, Topic, decompress

_RECORD = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<HIQQ")
_CHUNK = struct.Struct("<QQQI")
_QOS, _HASH = "offered_qos_profiles", "topic_type_hash"
_NO_SCHEMA = records.Schema(id=0, name="", encoding="", data=b"")


class McapFile(ChunkedFile):
    suffix = ".mcap"
    identifier = "mcap"
    magic = b"\x89MCAP0\r\n"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.profile = "ros2"
        self.annexes: dict[int, records.Attachment | records.Metadata] = {}  # by offset
        self._schemas = {0: _NO_SCHEMA}

    def _count_from_index(self, stream: BinaryIO) -> Counter[Topic] | None:
        stream.seek(-len(self.magic), io.SEEK_END)
        if stream.read() != self.magic:
            return None
        stream.seek(0)
        summary = SeekingReader(stream).get_summary()
        statistics = summary and summary.statistics
        if not summary or not statistics or statistics.channel_count != len(summary.channels):
            return None
        self._schemas |= summary.schemas
        for index in summary.metadata_indexes:
            stream.seek(index.offset + _RECORD.size)
            self._note(Opcode.METADATA, stream)
        counts: Counter[Topic] = Counter()
        for key, channel in summary.channels.items():
            self._add_topic(channel)
            counts[self.topics[key]] += statistics.channel_message_counts.get(key, 0)
        return counts if counts.total() == statistics.message_count else None

    def create_like(self, path: Path, topics: Sequence[Topic]) -> "McapWriter":
        return McapWriter(path, topics, self)

    def _walk(
        self, stream: BinaryIO, end: int, names: Container[str] | None, nested: bool = False
    ) -> Iterator[Record]:
        while not nested or stream.tell() < end:
            opcode, length = _RECORD.unpack(stream.read(_RECORD.size))
            start = stream.tell()
            stop = start + length
            if opcode == Opcode.CHUNK and not nested:
                chunk = self._open_chunk(stream, min(stop, end), names)
                yield from self._walk_chunk(chunk, start, whole=stop <= end)
            elif stop > end or not opcode:
                raise EOFError
            elif opcode == Opcode.MESSAGE:
                channel, sequence, time, sent = _MESSAGE.unpack(stream.read(_MESSAGE.size))
                topic = self.topics[channel]
                if names is None or topic.name in names:
                    data = stream.read(max(0, stop - stream.tell()))
                    yield Record(topic, time, data, self.part, sent, sequence)
            elif opcode == Opcode.FOOTER:
                return
            else:
                self._note(opcode, stream)
            stream.seek(stop)

    def _open_chunk(
        self, stream: BinaryIO, end: int, names: Container[str] | None
    ) -> Iterator[Record]:
        *_, size, checksum = _CHUNK.unpack(stream.read(_CHUNK.size))
        fields = ReadDataStream(stream)
        compression = fields.read_prefixed_string()
        end = min(end, fields.read8() + stream.tell())
        self.compression = self.compression or compression
        if compression or checksum:
            content = stream.read(max(0, end - stream.tell()))
            content = decompress(compression, content) if compression else content
            if checksum and len(content) == size and zlib.crc32(content) != checksum:
                raise ValueError("wrong checksum")
            stream, end = io.BytesIO(content), len(content)
        yield from self._walk(stream, end, names, nested=True)

    def _note(self, opcode: int, stream: BinaryIO) -> None:
        """Keep what a record other than a message or a chunk says."""
        offset, fields = stream.tell(), ReadDataStream(stream)
        if opcode == Opcode.HEADER:
            self.profile = records.Header.read(fields).profile
        elif opcode == Opcode.SCHEMA:
            schema = records.Schema.read(fields)
            self._schemas[schema.id] = schema
        elif opcode == Opcode.CHANNEL:
            self._add_topic(records.Channel.read(fields))
        elif opcode == Opcode.ATTACHMENT:
            self.annexes[offset] = records.Attachment.read(fields)
        elif opcode == Opcode.METADATA:
            annex = records.Metadata.read(fields)
            if annex.name == "rosbag2" and "serialized_metadata" in annex.metadata:
                self.metadata = annex.metadata["serialized_metadata"]
            else:
                self.annexes[offset] = annex

    def _add_topic(self, channel: records.Channel) -> None:
        schema = self._schemas[channel.schema_id]
        extras = dict(channel.metadata)
        topic = Topic(
            channel.topic,
            normalize_msgtype(schema.name) if schema.encoding == "ros1msg" else schema.name,
            channel.message_encoding,
            schema.data,
            schema.encoding,
            extras.pop(_HASH, ""),
            extras.pop(_QOS, ""),
            tuple(extras.items()),
        )
        self._learn(channel.id, topic)


class McapWriter:
    def __init__(self, path: Path, topics: Sequence[Topic], like: McapFile) -> None:
        self._stream = path.open("xb")
        compression = CompressionType[like.compression.upper() or "NONE"]
        # rosbag2 writes no chunk checksums either.
        self._writer = Writer(self._stream, compression=compression, enable_crcs=False)
        self._writer.start(like.profile)
        self._schemas = {("", "", b""): 0}
        self._channels = {topic: self._register(topic) for topic in topics}

    def _register(self, topic: Topic) -> int:
        name = denormalize_msgtype(topic.type) if topic.serialization == "ros1" else topic.type
        schema = name, topic.definition_format, topic.definition
        if schema not in self._schemas:
            self._schemas[schema] = self._writer.register_schema(*schema)
        details = dict(topic.extras)
        if topic.serialization == "cdr":
            details |= {_QOS: topic.qos} | ({_HASH: topic.type_hash} if topic.type_hash else {})
        return self._writer.register_channel(
            topic.name, topic.serialization, self._schemas[schema], details
        )

    def write(self, record: Record) -> None:
        data: Any = record.data  # any buffer will do
        channel = self._channels[record.topic]
        self._writer.add_message(channel, record.time, data, record.sent, record.sequence)

    def finish(self, metadata: dict[str, Any] | None, sources: Sequence[McapFile]) -> None:
        for annex in (annex for source in sources for annex in source.annexes.values()):
            if isinstance(annex, records.Metadata):
                self._writer.add_metadata(annex.name, annex.metadata)
            else:
                self._writer.add_attachment(
                    annex.create_time, annex.log_time, annex.name, annex.media_type, annex.data
                )
        if metadata:
            self._writer.add_metadata("rosbag2", {"serialized_metadata": yaml.safe_dump(metadata)})
        self._writer.finish()
        self._stream.close()

    def abandon(self) -> None:
        with suppress(OSError):
            self._stream.close()
