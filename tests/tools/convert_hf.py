#!/usr/bin/env python3
"""Convert a Hugging Face Llama folder with a byte-level BPE tokenizer to an F16 GGUF.

It makes real test models, such as HuggingFaceTB/SmolLM2-135M-Instruct, and needs the gguf,
safetensors and numpy packages.
"""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import gguf
import numpy as np
import safetensors
from numpy.typing import NDArray

Json: TypeAlias = dict[str, Any]
Floats: TypeAlias = NDArray[np.float32]

MODEL_TENSORS = {
    "model.embed_tokens.weight": "token_embd.weight",
    "model.norm.weight": "output_norm.weight",
    "lm_head.weight": "output.weight",
}
LAYER_TENSORS = {
    "input_layernorm": "attn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "post_attention_layernorm": "ffn_norm",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}
PRE_TOKENIZERS = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2"}


def read_json(path: Path) -> Json:
    content: Json = json.loads(path.read_text(encoding="utf-8"))
    return content


def read_tensors(folder: Path) -> Iterator[tuple[str, Floats]]:
    for path in sorted(folder.glob("*.safetensors")):
        tensors = dict(safetensors.deserialize(path.read_bytes()))
        for name, tensor in sorted(tensors.items()):
            if tensor["dtype"] == "BF16":  # numpy has no such type; it is the top half of an F32.
                bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
                values = bits.view(np.float32)
            else:
                stored = {"F16": "<f2", "F32": "<f4"}[tensor["dtype"]]
                values = np.frombuffer(tensor["data"], stored).astype(np.float32)
            yield name, values.reshape(tensor["shape"])


def head_size(config: Json) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def interleave_halves(rows: Floats, size: int) -> Floats:
    """Hugging Face rotates element i of a head with i + size / 2; GGUF rotates neighbours."""
    return rows.reshape(-1, 2, size // 2, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def add_hyperparameters(writer: gguf.GGUFWriter, config: Json, layers: int) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads", config["num_attention_heads"]))
    writer.add_key_length(head_size(config))
    writer.add_value_length(head_size(config))
    writer.add_rope_dimension_count(head_size(config))
    writer.add_rope_freq_base(config.get("rope_theta", 10000))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    settings = read_json(folder / "tokenizer_config.json")
    pre = tokenizer["pre_tokenizer"] or {"type": "none"}
    steps = tuple(step["type"] for step in pre.get("pretokenizers", [pre]))
    if steps not in PRE_TOKENIZERS:
        sys.exit(f"The pre-tokenizer {' + '.join(steps)} is not supported.")

    tokens = [f"[PAD{index}]" for index in range(config["vocab_size"])]
    types = [gguf.TokenType.UNUSED] * len(tokens)
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], types[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], types[added["id"]] = added["content"], kind
    merges = tokenizer["model"]["merges"]

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZERS[steps])
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(settings.get("add_bos_token", False))
    if "chat_template" in settings:
        writer.add_chat_template(settings["chat_template"])


def gguf_name(name: str, layers: int) -> str | None:
    """None for a tensor of a layer that is left out."""
    if name in MODEL_TENSORS:
        return MODEL_TENSORS[name]
    match = re.fullmatch(r"model\.layers\.(\d+)\.(.+)\.weight", name)
    if not match or match[2] not in LAYER_TENSORS:
        sys.exit(f"The tensor {name} is not part of a Llama model.")
    return f"blk.{match[1]}.{LAYER_TENSORS[match[2]]}.weight" if int(match[1]) < layers else None


def convert(folder: Path, output: Path, most_layers: int | None) -> None:
    config = read_json(folder / "config.json")
    if config["model_type"] != "llama" or config.get("rope_scaling"):
        sys.exit("Only Llama models without RoPE scaling are supported.")
    layers = min(config["num_hidden_layers"], most_layers or sys.maxsize)

    writer = gguf.GGUFWriter(output, "llama")
    writer.add_name(folder.resolve().name.replace("-", " "))
    add_hyperparameters(writer, config, layers)
    add_tokenizer(writer, folder, config)
    for source_name, values in read_tensors(folder):
        name = gguf_name(source_name, layers)
        if name is None:
            continue
        rotated = name.endswith(("attn_q.weight", "attn_k.weight"))
        rows = interleave_halves(values, head_size(config)) if rotated else values
        writer.add_tensor(name, rows.astype(np.float16) if rows.ndim == 2 else rows)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--layers", type=int, metavar="N", help="keep only the first N layers")
    arguments = parser.parse_args()
    convert(arguments.folder, arguments.output, arguments.layers)


if __name__ == "__main__":
    main()
