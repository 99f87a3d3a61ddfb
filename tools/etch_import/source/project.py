"""Writes the four files of an import: all of them, or none."""

import filecmp
import re
import subprocess
import tempfile
from pathlib import Path
from string import Template

import clang_format
import numpy as np
import safetensors.numpy

from etch_import.errors import LONGEST_PATH, Refusal, quoted
from etch_import.source.header import Header
from etch_import.source.names import snake_case

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds the C++ library. In a checkout, the package lies inside it.
LIBRARY = PACKAGE / "library" if (PACKAGE / "library").is_dir() else PACKAGE.parents[1]
STYLE = """{BasedOnStyle: Google, ColumnLimit: 100, DerivePointerAlignment: false,
            WhitespaceSensitiveMacros: [ETCH_MODULE]}"""


def formatted(source: str, file: str) -> str:
    program = Path(clang_format.__file__).parent / "data/bin/clang-format"
    command = [str(program), f"--style={STYLE}", f"--assume-filename={file}"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout


def _filled(template: str, **fields: object) -> str:
    return Template((PACKAGE / "templates" / template).read_text()).substitute(fields)


def _main_source(header: Header, name: str, stem: str) -> str:
    files = "".join(f" {own}.npy" for own, _, _ in header.inputs)
    usage = [
        f"usage: {stem} [--weights FILE] [--out FOLDER]{files}",
        *(f"  {own}: {tensor}" for own, _, tensor in header.inputs),
    ]
    loads = [
        f"etch::load<model::{alias}>(files[{k}])" for k, (_, alias, _) in enumerate(header.inputs)
    ]
    several = len(header.outputs) > 1
    writes = [
        f'write("{own}.npy", {f"std::get<{k}>(results)" if several else "results"});'
        for k, own in enumerate(header.outputs)
    ]
    return _filled(
        "main.cpp.in",
        name=name,
        stem=stem,
        usage="\n".join(f'"{line}\\n"' for line in usage),
        count=len(header.inputs),
        loads=", ".join(loads),
        writes="\n".join(writes),
    )


def _write_files(header: Header, name: str, folder: Path) -> None:
    stem = snake_case(name)
    library = '"' + re.sub(r'([\\"$])', r"\\\1", str(LIBRARY)) + '"'
    for file, source in (
        (f"{stem}.hpp", header.text),
        ("main.cpp", _main_source(header, name, stem)),
    ):
        (folder / file).write_text(formatted(source, file))
    (folder / "CMakeLists.txt").write_text(
        _filled("CMakeLists.txt.in", stem=stem, library=library), "utf-8"
    )
    tensors = {key: np.asarray(data, order="C") for key, data in header.tensors.items()}
    (folder / f"{stem}.safetensors").write_bytes(safetensors.numpy.save(tensors))


def write_project(header: Header, name: str, out: Path, force: bool) -> list[Path]:
    """It replaces a file that differs, as an edited or a fine-tuned one does, only by force."""
    try:
        # The files are made on the same file system, and so can be moved in whole.
        nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
        with tempfile.TemporaryDirectory(prefix=".etch-import-", dir=nearest) as staging:
            _write_files(header, name, Path(staging))
            moves = {file: out / file.name for file in sorted(Path(staging).iterdir())}
            differing = [
                old.name
                for new, old in moves.items()
                if old.exists() and not filecmp.cmp(new, old, False)
            ]
            if differing and not force:
                folder, others = quoted(str(out), LONGEST_PATH), ", ".join(differing)
                raise Refusal(f"{folder} already has other files {others}; --force replaces them")
            out.mkdir(parents=True, exist_ok=True)
            return [new.replace(old) for new, old in moves.items()]
    except OSError as error:
        raise Refusal(
            f"cannot write to {quoted(str(out), LONGEST_PATH)}: {error.strerror}"
        ) from error
