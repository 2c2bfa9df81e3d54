#!/usr/bin/env python3
"""Time Spillway and llama.cpp on the CPU, in turns, on the same file and number of threads.

    tests/benchmarks/cpu_against_llama_cpp.py build/bin/spillway-cli MODEL THREADS

It needs llama-cpp-python from PyPI, which pip compiles for this processor.
"""

import json
import random
import statistics
import subprocess
import sys
import time

import llama_cpp

PROMPT = 128
REPLY = 32
ROUNDS = 3


def time_peer(model: llama_cpp.Llama) -> tuple[float, float]:
    """Return the prefill and decode speeds."""

    def speed(batches: int, size: int) -> float:
        model.reset()
        start = time.perf_counter()
        for _ in range(batches):
            model.eval([random.randrange(model.n_vocab()) for _ in range(size)])
        return batches * size / (time.perf_counter() - start)

    speed(2, 1)
    return speed(1, PROMPT), speed(REPLY, 1)


def time_spillway(cli: str, path: str, threads: int) -> tuple[float, float]:
    options = f"--device cpu --threads {threads} -p {PROMPT} -n {REPLY} --repeats 1 --json"
    result = json.loads(subprocess.check_output([cli, "bench", "-m", path, *options.split()]))
    return result["prefill_tok_s"], result["decode_tok_s"]


def main(cli: str, path: str, threads: int) -> None:
    peer = llama_cpp.Llama(path, n_threads=threads, n_threads_batch=threads, verbose=False)
    rounds = [(*time_spillway(cli, path, threads), *time_peer(peer)) for _ in range(ROUNDS)]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print("Spillway: prefill {:.1f}, decode {:.1f} tokens/s".format(*medians[:2]))
    print("llama.cpp: prefill {:.1f}, decode {:.1f} tokens/s".format(*medians[2:]))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
