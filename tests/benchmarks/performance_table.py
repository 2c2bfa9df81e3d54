#!/usr/bin/env python3
"""Print the GPU table of docs/performance.md, by running `spillway-cli bench` for each row.

Rows whose model is not given are left out. Only shapes and formats matter, so files of random
weights serve as well as real ones. The large files must lie on the drive to be measured.
"""

import argparse
import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Result = dict[str, Any]
GIB = 1 << 30


def link(result: Result, phase: str, name: str) -> str:
    use = result[phase][name]
    return (
        f"{name} {use['bytes_per_s'] / 1e9:,.2f} of {use['ceiling_bytes_per_s'] / 1e9:,.2f} GB/s "
        f"({use['share_of_ceiling']:.0%})"
    )


def memory(result: Result) -> str:
    return (
        f"{result['placement']['vram_bytes'] / GIB:.2f} GiB resident, "
        f"peak VRAM {result['peak_vram_bytes'] / GIB:.2f} GiB, "
        f"peak RSS {result['peak_ram_bytes'] / GIB:.2f} GiB"
    )


def resident(result: Result) -> str:
    kernels = link(result, "decode", "compute")
    return f"{kernels}; peak VRAM {result['peak_vram_bytes'] / GIB:.2f} GiB"


def from_ram(result: Result) -> str:
    links = (
        f"decode {link(result, 'decode', 'upload')}, prefill {link(result, 'prefill', 'upload')}"
    )
    load = f"{result['load_seconds']:.1f} s, and the disk needs {result['read_seconds']:.1f} s"
    return f"{links}; {memory(result)}; first token after {load}"


def from_disk(result: Result) -> str:
    return f"{link(result, 'decode', 'disk')}; {memory(result)}"


def read_once(result: Result) -> str:
    times = result["prefill"]["disk"]["bytes"] / result["placement"]["disk_bytes"]
    return f"reads what is on disk {times:.2f} times; {memory(result)}"


def assisted(result: Result) -> str:
    phase = result["decode"]
    fetched = phase["assisted_bytes"] + phase["upload"]["bytes"]
    return f"the CPU computes {phase['assisted_bytes'] / fetched:.0%}"


def drafted(result: Result) -> str:
    phase = result["speculation"]
    passes = phase["passes"]
    seconds = phase["seconds"] / passes
    return (
        f"{result['draft_passes'] / passes:.1f} draft passes and {phase['tokens'] / passes:.0f} "
        f"nodes in {seconds:.3f} s, {seconds * result['decode_tok_s']:.2f} times a plain pass; "
        f"{result['placement']['resident_layers']} layers resident; {memory(result)}"
    )


def cached(result: Result) -> str:
    phase = result["decode"]
    fetched = phase["assisted_bytes"] + phase["upload"]["bytes"]
    share = result["placement"]["resident_layers"] / result["layers"]
    return (
        f"{share:.0%} cached, {phase['expert_hit_rate']:.0%} hits; of the misses "
        f"{assisted(result)}, and {phase['disk']['bytes'] / fetched:.0%} come from disk; "
        f"{memory(result)}"
    )


@dataclass(frozen=True)
class Case:
    name: str
    model: str
    options: str  # DRAFT stands for the 8B file.
    remark: Callable[[Result], str] = lambda _: ""


STREAMED = "--vram-budget 24G"
UNASSISTED = f"{STREAMED} --cpu-assist off"
CASES = [
    Case("8b", "8b", "", resident),
    Case("8b-batch-16", "8b", "-p 16 -n 0 --repeats 50"),
    Case("8b-batch-64", "8b", "-p 64 -n 0 --repeats 50"),
    Case("8b-16k", "8b", "-p 0 -d 16384", resident),
    Case("8b-64k", "8b", "-p 0 -d 65536 --repeats 1", resident),
    Case("8b-128k", "8b", "-p 0 -d 130944 --repeats 1", resident),
    Case("8b-16k-q8-cache", "8b", "-p 0 -d 16384 --kv-type q8_0", resident),
    Case("8b-q8", "8b_q8", "", resident),
    Case("70b-ram", "70b", f"{UNASSISTED} -n 4 --repeats 2", from_ram),
    Case("70b-assist", "70b", f"{STREAMED} -p 0 -n 8 --repeats 1", assisted),
    Case("70b-assist-8", "70b", f"{STREAMED} --threads 8 -p 0 -n 8 --repeats 1", assisted),
    Case(
        "70b-draft", "70b", f"{UNASSISTED} --draft-model DRAFT --draft-nodes 256 -p 0 -n 1", drafted
    ),
    Case("70b-disk", "70b", f"{UNASSISTED} --ram-budget 8G -p 0 -n 2 --repeats 1", from_disk),
    Case(
        "70b-disk-prompt", "70b", f"{STREAMED} --ram-budget 8G -p 8192 -n 0 --repeats 1", read_once
    ),
    Case("70b", "70b", "-n 32", resident),
    Case("moe", "moe", "--unrelated", resident),
    Case("moe-8g", "moe", "--unrelated --vram-budget 8G -n 48", cached),
    Case(
        "moe-8g-unassisted",
        "moe",
        "--unrelated --vram-budget 8G --cpu-assist off -p 0 -n 16",
        cached,
    ),
    Case("moe-disk", "moe", "--unrelated --vram-budget 6G --ram-budget 4G -p 0 -n 3", cached),
]


def speed(tokens_per_s: float | None) -> str:
    if tokens_per_s is None:
        return ""
    return f"{tokens_per_s:,.0f}" if tokens_per_s >= 100 else f"{tokens_per_s:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cli", default="build/bin/spillway-cli")
    parser.add_argument("--8b", type=Path, metavar="FILE", help="Llama 3.1 8B Q4_K_M")
    parser.add_argument("--8b-q8", type=Path, metavar="FILE", help="Llama 3.1 8B Q8_0")
    parser.add_argument("--70b", type=Path, metavar="FILE", help="Llama 3.1 70B Q4_K_M")
    parser.add_argument("--moe", type=Path, metavar="FILE", help="Qwen3 30B-A3B Q4_K_M")
    parser.add_argument("--only", nargs="+", choices=[case.name for case in CASES])
    args = parser.parse_args()

    print("| Case | Options | Decode | Prefill | Remarks |\n|---|---|---|---|---|")
    devices = set()
    for case in CASES:
        model = getattr(args, case.model)
        lacks_draft = "DRAFT" in case.options and getattr(args, "8b") is None
        if model is None or lacks_draft or (args.only and case.name not in args.only):
            continue
        command = [args.cli, "bench", "--device", "cuda", "--json", "-m", str(model)]
        draft = str(getattr(args, "8b"))
        options = [draft if word == "DRAFT" else word for word in case.options.split()]
        result = json.loads(subprocess.check_output(command + options))
        devices.add(result["device"])
        speeds = [speed(result["decode_tok_s"]), speed(result["prefill_tok_s"])]
        cells = [case.name, case.options, *speeds, case.remark(result)]
        print("| " + " | ".join(cells) + " |", flush=True)
    print("\nTokens a second, on", ", ".join(sorted(devices)))


if __name__ == "__main__":
    main()
