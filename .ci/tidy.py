"""Run clang-tidy, on every core, over the compiled units that hold the given files.

In a unity build a unit holds many sources, so their headers are read only once. A header is checked
through the units that hold a source from its folder, or failing that through all of them.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def sources_in(unit: Path, build: Path) -> set[Path]:
    """The project's own sources in a unit, without generated ones."""
    sources = {unit}
    if unit.parent.name == "Unity":
        sources = {Path(name) for name in re.findall(r'#include "(.+)"', unit.read_text())}
    return {source.resolve() for source in sources if not source.resolve().is_relative_to(build)}


def read_units(build: Path) -> dict[Path, set[Path]]:
    commands = json.loads((build / "compile_commands.json").read_text())
    paths = {Path(command["directory"], command["file"]) for command in commands}
    units = {path: sources_in(path, build) for path in paths if path.suffix != ".cu"}
    return {unit: sources for unit, sources in units.items() if sources}


def units_for(file: Path, units: dict[Path, set[Path]]) -> set[Path]:
    if file.suffix != ".h":
        return {unit for unit, sources in units.items() if file in sources}
    nearby = {unit for unit in units if any(path.parent == file.parent for path in units[unit])}
    return nearby or set(units)


def check(clang_tidy: str, build: Path, unit: Path) -> bool:
    start = time.monotonic()
    command = [
        clang_tidy,
        "--quiet",
        f"-p={build}",
        f"--config-file={Path('.clang-tidy').resolve()}",
        # The commands are GCC's, and its warnings were the build's concern.
        "--extra-arg=-w",
        str(unit),
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    findings = result.stdout + result.stderr if result.returncode != 0 else ""
    print(f"{time.monotonic() - start:5.1f} s  {os.path.relpath(unit)}\n{findings}", end="")
    sys.stdout.flush()
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clang-tidy", required=True)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    build = arguments.build.resolve()

    units = read_units(build)
    chosen: set[Path] = set()
    for file in arguments.files:
        found = units_for(file.resolve(), units)
        if not found:
            print(f"Not checked, as this build leaves it out: {file}")
        chosen |= found

    # The largest go first, so that the cores finish together.
    order = sorted(chosen, key=lambda unit: -sum(path.stat().st_size for path in units[unit]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: check(arguments.clang_tidy, build, unit), order))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
