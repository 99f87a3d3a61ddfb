"""Opens a model, and reads its tensors. External data must lie in the model's folder."""

import math
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from etch_import.errors import LONGEST_PATH, Refusal, Unsupported, quoted, require
from etch_import.graph.values import Array, DType

LARGEST_FILE = 2**31  # that protobuf reads


def read_model(file: Path) -> onnx.ModelProto:
    def refuse(reason: str) -> Refusal:
        return Refusal(f"cannot read {quoted(str(file), LONGEST_PATH)}: {reason}")

    try:
        with file.open("rb") as stream:
            if file.stat().st_size >= LARGEST_FILE:
                raise refuse("an ONNX file is smaller than 2 GiB, and has further data beside it")
            content = stream.read(LARGEST_FILE)
    except OSError as error:
        raise refuse(error.strerror or str(error)) from error
    beginning = content[:200].lstrip().lower()
    for start, reason in {
        b"version https://git-lfs": "it is a Git LFS pointer; run `git lfs pull`",
        b"<!doctype": "it is a web page, and not the model",
        b"<html": "it is a web page, and not the model",
        b"pk\x03\x04": "it is a zip archive or a PyTorch checkpoint; unpack or export it first",
        b"\x1f\x8b": "it is compressed; unpack it first",
    }.items():
        if beginning.startswith(start):
            raise refuse(reason)
    if not content:
        raise refuse("it is empty")
    try:
        model = onnx.load_model_from_string(content)
    except (DecodeError, UnicodeDecodeError) as error:
        raise refuse("it is cut short or damaged, or is no ONNX model") from error
    if not model.graph.output or not model.opset_import:
        raise refuse("it lacks the outputs or the opset of an ONNX model, so it may be cut short")
    return model


def text_of(field: str | bytes) -> str:
    """Protobuf gives bytes where a string is not valid UTF-8."""
    return field if isinstance(field, str) else field.decode(errors="backslashreplace")


def element_type(code: int) -> DType:
    require(code != 0 and code in onnx.TensorProto.DataType.values(), f"{code} is no element type")
    require(code != onnx.TensorProto.STRING, "etch has no element type string")
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(code))


def _external_bytes(tensor: onnx.TensorProto, folder: Path, size: int) -> bytes:
    entries = {entry.key: text_of(entry.value) for entry in tensor.external_data}
    location = entries.get("location", "")
    place = f"its external data {quoted(location)}"
    relative = Path(location)
    file = (folder / relative).resolve()
    # A Hugging Face cache links each file of a snapshot into a folder `blobs` of the same model.
    snapshots = [parent for parent in folder.resolve().parents if parent.name == "snapshots"]
    homes = [folder.resolve(), *(parent.with_name("blobs") for parent in snapshots[:1])]
    inside = not relative.is_absolute() and ".." not in relative.parts
    require(
        inside and any(map(file.is_relative_to, homes)), f"{place} is outside the model's folder"
    )
    require(file.is_file(), f"{place} is not a file beside the model")
    offset, length = int(entries.get("offset", 0)), int(entries.get("length", size))
    require(length == size, f"{place} has {length} bytes where its shape needs {size}")
    require(0 <= offset <= file.stat().st_size - size, f"{place} is cut short")
    with file.open("rb") as stream:
        stream.seek(offset)
        return stream.read(size)


def read_tensor(tensor: onnx.TensorProto, folder: Path) -> Array:
    dtype = element_type(tensor.data_type)
    require(min(tensor.dims, default=0) >= 0, "it has a negative extent")
    try:
        if tensor.data_location != onnx.TensorProto.EXTERNAL:
            return onnx.numpy_helper.to_array(tensor)
        content = _external_bytes(tensor, folder, math.prod(tensor.dims) * dtype.itemsize)
        return np.frombuffer(content, dtype).reshape(tensor.dims)
    except OSError as error:
        raise Unsupported(f"its external data cannot be read: {error.strerror}") from error
    except (ValueError, TypeError, RuntimeError) as error:
        raise Unsupported(f"its data is damaged: {error}") from error
