"""Arrays without NumPy, and the safetensors files that hold them."""

import json
import struct
from array import array
from dataclasses import dataclass
from pathlib import Path

TYPE_CODES = {"f32": "f", "f64": "d", "i32": "i", "i64": "q", "u8": "B", "bool": "B"}


@dataclass(frozen=True)
class Array:
    dtype: str
    shape: list[int]
    data: bytes

    @staticmethod
    def of(dtype: str, shape: list[int], values: list[float]) -> "Array":
        return Array(dtype, shape, array(TYPE_CODES[dtype], values).tobytes())

    def values(self) -> list[float]:
        return list(array(TYPE_CODES[self.dtype], self.data))


def read_safetensors(path: Path) -> dict[str, Array]:
    content = path.read_bytes()
    (length,) = struct.unpack_from("<Q", content)
    header = json.loads(content[8 : 8 + length])
    header.pop("__metadata__", None)
    arrays = {}
    for name, entry in header.items():
        begin, end = (8 + length + offset for offset in entry["data_offsets"])
        if end > len(content):
            raise ValueError(f"{path} is truncated")
        arrays[name] = Array(entry["dtype"].lower(), entry["shape"], content[begin:end])
    return arrays
