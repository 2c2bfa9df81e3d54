#!/usr/bin/env python3
"""Print the header that holds the codebooks of the IQ formats, from the gguf package's tables.

tests/tools/codebooks.py > kernels/quant/codebook_data.h
"""

import textwrap

import gguf

HEAD = """\
// The codebooks of the IQ formats. They are part of those formats, which llama.cpp defines, and
// tests/tools/codebooks.py prints them from the tables of the gguf Python package (MIT licence).
//
// An entry is four hex digits, which give the level of each of its weights in order: two bits for
// each of eight weights, or a digit for each of four.
#pragma once

namespace spillway::quant {
"""


def digits(name: str) -> str:
    kind = getattr(gguf.quants, name)
    kind.init_grid()
    levels = [kind.grid_map.index(value) for value in kind.grid.flatten()]
    if kind.grid_shape[1] == 8:
        levels = [4 * levels[i] + levels[i + 1] for i in range(0, len(levels), 2)]
    return "".join(f"{level:x}" for level in levels)


if __name__ == "__main__":
    print(HEAD)
    for type_name in ("IQ1_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S"):
        lines = "\n".join(f'    "{line}"' for line in textwrap.wrap(digits(type_name), 92))
        print(f"inline constexpr char {type_name.lower()}_digits[] =\n{lines};\n")
    print("}  // namespace spillway::quant")
