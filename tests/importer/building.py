"""Imports models and compiles the programs, against a build of etch."""

import subprocess
import sys
from pathlib import Path

from support.toolchain import ROOT, Toolchain, run

DEFAULT_BUILD = ROOT / "build/release"


def toolchain_in(build, folder, optimisation="-O2"):
    """It has etch's header precompiled. Without a build, it makes the default one."""
    if build is None:
        subprocess.run([ROOT / "scripts/build", "etch"], check=True, stdout=sys.stderr)
    plain = Toolchain.of(build or DEFAULT_BUILD)
    plain.flags.extend([optimisation, "-Wall", "-Wextra", "-Werror"])
    header = Path(folder, "source/all_of_etch.hpp")
    header.parent.mkdir()
    includes = "etch/etch.hpp", "filesystem", "iostream"
    header.write_text("".join(f"#include <{name}>\n" for name in includes))
    return plain.precompiled(header, Path(folder))


def run_importer(*arguments):
    return run([sys.executable, "-m", "etch_import", *map(str, arguments)])


def compile_program(toolchain, source, program):
    result = toolchain.compile(source, "-o", str(program), *toolchain.libraries)
    if result.returncode:
        errors = [
            line
            for line in result.stdout.splitlines()
            if "error" in line or "required from here" in line
        ]
        raise RuntimeError(
            "it does not compile: " + "\n".join(errors[:6] or [result.stdout])[:3000]
        )


def compile_together(toolchain, imports, program):
    """One program for several imports with distinct names. Its first argument chooses one."""
    lines = [f'#include "{header}"' for folder in imports for header in folder.glob("*.hpp")]
    for k, folder in enumerate(imports):
        lines += [f"namespace program{k} {{", f'#include "{folder}/main.cpp"', "}"]
    mains = ", ".join(f"program{k}::main" for k in range(len(imports)))
    lines.append(f"int (*const mains[])(int, char**) = {{{mains}}};")
    lines.append("int main(int argc, char** argv) {")
    lines.append("  return mains[std::stoi(argv[1])](argc - 1, argv + 1);\n}")
    source = program.with_suffix(".cpp")
    source.write_text("\n".join(lines))
    compile_program(toolchain, source, program)
    weights = [next(folder.glob("*.safetensors")) for folder in imports]
    return [[program, k, "--weights", file] for k, file in enumerate(weights)]


def compile_each(toolchain, imports):
    """For each import its command, or else why it does not compile."""
    try:
        return compile_together(toolchain, imports, imports[0] / f"with_{len(imports)}")
    except RuntimeError as error:
        if len(imports) == 1:
            return [str(error)]
        half = len(imports) // 2
        return compile_each(toolchain, imports[:half]) + compile_each(toolchain, imports[half:])
