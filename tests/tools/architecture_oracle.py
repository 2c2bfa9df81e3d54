#!/usr/bin/env python3
"""Compare Spillway's logits with llama.cpp's on a small random model of each architecture.

    tests/tools/architecture_oracle.py build > tests/engine/model/oracle_logits.txt

It needs the package llama-cpp-python, version 0.3.38. Standard error gets the relative error over
all the logits. Standard output gets the samples that architectures_test checks: the tokens, then
for each model every STRIDE-th of llama.cpp's logits.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import llama_cpp
import numpy as np

WORDS = 100
CONTEXT = 2048
STRIDE = 509
TOLERANCE = 5e-3


def run(*command: str | Path) -> None:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{result.stderr[-2000:]}")


def compare(build: Path, model: Path) -> tuple[list[int], list[float], float]:
    """Return the tokens, llama.cpp's logits, and how far Spillway's are from them."""
    prompt = " ".join("bdfghjklmnprstvz"[i * 7 % 16] + "aeiou"[i * i % 7 % 5] for i in range(WORDS))
    llama = llama_cpp.Llama(
        str(model),
        n_ctx=CONTEXT,
        n_threads_batch=1,
        type_k=llama_cpp.GGML_TYPE_F32,
        type_v=llama_cpp.GGML_TYPE_F32,
        yarn_beta_fast=-1,  # These two are then the file's.
        yarn_beta_slow=-1,
        logits_all=True,
        verbose=False,
    )
    tokens = llama.tokenize(prompt.encode())
    llama.eval(tokens)
    expected = llama.scores[: len(tokens)].flatten()

    ours = model.with_suffix(".f32")
    options = ("--device", "cpu", "-c", str(CONTEXT), "--tokens", ",".join(map(str, tokens)))
    run(build / "bin/spillway-cli", "logits", "-m", model, "-o", ours, *options)
    error = np.linalg.norm(np.fromfile(ours, "<f4") - expected) / np.linalg.norm(expected)
    return tokens, expected.tolist(), float(error)


def main(build: Path) -> int:
    errors: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        run(build / "tests/bin/write_sample_architectures", folder)
        for model in sorted(Path(folder).glob("*.gguf")):
            tokens, logits, error = compare(build, model)
            if not errors:
                print("tokens", *tokens)
            print(model.stem, *(f"{logit:.4f}" for logit in logits[::STRIDE]))
            print(f"{model.stem:24} {error:.1e}", file=sys.stderr)
            errors.append(error)
    return 0 if all(error < TOLERANCE for error in errors) else 1


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1])))
