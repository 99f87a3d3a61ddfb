"""The command `etch-import`."""

import argparse
import re
import sys
from pathlib import Path

from etch_import.errors import Refusal
from etch_import.graph.values import MAX_EXTENT
from etch_import.importing import import_program
from etch_import.source.header import write_header
from etch_import.source.members import NARROW_WEIGHTS
from etch_import.source.names import RESERVED, snake_case
from etch_import.source.project import write_project

TARGETS_OF_CMAKE = {"all", "clean", "help", "install", "package", "preinstall", "test"}


def _type_name(text: str) -> str:
    if not re.fullmatch(r"[A-Z][A-Za-z0-9]{0,63}", text):
        raise argparse.ArgumentTypeError("it takes letters and digits, with a capital first")
    stem = snake_case(text)
    if {text, stem} & (RESERVED | TARGETS_OF_CMAKE) or stem.startswith("etch_"):
        raise argparse.ArgumentTypeError(f"C++, CMake or etch already uses {text} or {stem}")
    return text


def _extent(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name or not re.fullmatch(r"[0-9]{1,10}", size) or int(size) > MAX_EXTENT:
        raise argparse.ArgumentTypeError(f"it takes NAME=SIZE, with a size from 0 to {MAX_EXTENT}")
    return name, int(size)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="etch-import",
        description="Writes an ONNX model as a C++ header for etch, with its weights, "
        "a program that runs it on .npy files, and a CMakeLists.txt.",
    )
    add = parser.add_argument
    add("model", type=Path, help="the .onnx file")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    add("--name", type=_type_name, default="Net", help="of the model's struct; default: Net")
    add(
        "--weights",
        choices=list(NARROW_WEIGHTS),
        default="f32",
        help="how layers of floats store theirs; default: f32",
    )
    add(
        "--extent",
        type=_extent,
        action="append",
        default=[],
        metavar="NAME=SIZE",
        help="fixes a dynamic extent of the inputs; it may be repeated",
    )
    add("--force", action="store_true", help="replaces files in DIR that differ")
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    try:
        program = import_program(arguments.model, dict(arguments.extent))
        header = write_header(program, arguments.name, arguments.weights, arguments.model.name)
        for file in write_project(header, arguments.name, arguments.out, arguments.force):
            print(file)
    except Refusal as refusal:
        sys.exit(f"etch-import: {refusal}")
