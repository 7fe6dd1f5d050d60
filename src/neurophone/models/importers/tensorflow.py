"""The variables of a TensorFlow checkpoint, without TensorFlow.

NAME.index is a LevelDB table from each variable's name to a protocol buffer that locates it in NAME.data-….
"""

from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np

from neurophone.errors import DataError

MAGIC, FOOTER = bytes.fromhex("57fb808b247547db"), 48
FLOAT32 = 1
SHARDS = 1  # a field of the header
DTYPE, SHAPE, SHARD, OFFSET, SIZE, CHECKSUM = 1, 2, 3, 4, 5, 6  # of an entry
DIMENSION, LENGTH = 2, 1  # of a shape, and of each dimension


def read_variables(index: Path) -> dict[str, np.ndarray]:
    """Those of type float32."""
    try:
        entries = {name.decode(): _fields(entry) for name, entry in _table(index.read_bytes())}
        (shards,), variables = entries.pop("")[SHARDS], {}
        for name, entry in entries.items():
            if entry[DTYPE] == [FLOAT32]:
                shape = [sum(_fields(dimension)[LENGTH]) for dimension in _fields(entry[SHAPE][0])[DIMENSION]]
                data = np.memmap(index.with_suffix(f".data-{sum(entry[SHARD]):05d}-of-{shards:05d}"), np.uint8, "r")
                if [_checksum(stored := data[sum(entry[OFFSET]) :][: sum(entry[SIZE])].tobytes())] != entry[CHECKSUM]:
                    raise ValueError
                variables[name] = np.frombuffer(stored, "<f4").reshape(shape)
    except FileNotFoundError as error:
        raise DataError(f"{error.filename}: is missing, and holds the checkpoint's weights.") from error
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise DataError(f"{index}: is not a TensorFlow checkpoint, or it or its data is damaged.") from error
    return variables


def _table(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    if not data.endswith(MAGIC):
        raise ValueError
    footer = BytesIO(data[-FOOTER:])
    _varint(footer), _varint(footer)  # the place of the filters
    for _, place in _block(data, footer):
        yield from _block(data, BytesIO(place))


def _block(data: bytes, place: BytesIO) -> Iterator[tuple[bytes, bytes]]:
    """Each key begins with as many bytes of the one before as they share."""
    start, size = _varint(place), _varint(place)
    # The byte after it says whether it is compressed, which TensorFlow never asks for.
    if data[start + size] or _checksum(data[start : start + size + 1]) != data[start + size + 1 :][:4]:
        raise ValueError
    restarts = int.from_bytes(data[start + size - 4 : start + size], "little")
    stream, key = BytesIO(data[start : start + size]), b""
    while stream.tell() < size - 4 * (restarts + 1):
        shared, own, length = _varint(stream), _varint(stream), _varint(stream)
        key = key[:shared] + stream.read(own)
        yield key, stream.read(length)


def _checksum(block: bytes) -> bytes:
    """CRC-32C, masked as LevelDB stores it."""
    crc = google_crc32c.value(block)
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF).to_bytes(4, "little")


def _fields(message: bytes) -> dict[int, list[Any]]:
    """A protocol buffer's values by field number. A field at its default of 0 has none."""
    stream, fields = BytesIO(message), defaultdict(list)
    while stream.tell() < len(message):
        number, kind = divmod(_varint(stream), 8)
        fields[number].append(
            stream.read(_varint(stream) if kind == 2 else {1: 8, 5: 4}[kind]) if kind else _varint(stream)
        )
    return fields


def _varint(stream: BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        value |= ((byte := stream.read(1)[0]) & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError
