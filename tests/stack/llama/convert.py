"""Writes SmolLM2-135M-Instruct as the GGUF file that llama.cpp loads: convert.py FILE"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def document(name):
    return json.loads(Path(hf_hub_download(MODEL, name)).read_text())


def weights():
    """Each tensor as 32-bit floats. NumPy has no bfloat16, which is the upper half of one."""
    file = np.memmap(hf_hub_download(MODEL, "model.safetensors"), mode="r")
    start = 8 + int.from_bytes(file[:8], "little")
    header = json.loads(file[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        first, last = entry["data_offsets"]
        halves = file[start + first : start + last].view("<u2")
        yield name, np.left_shift(halves, 16, dtype="<u4").view("<f4").reshape(entry["shape"])


def interleaved(matrix, head_size):
    """llama.cpp rotates neighbouring rows of a head, where Transformers pairs its two halves."""
    rows = np.arange(len(matrix)).reshape(-1, 2, head_size // 2)
    return matrix[rows.transpose(0, 2, 1).ravel()]


def add_tokenizer(writer, config):
    tokenizer = document("tokenizer.json")
    tokens = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in tokenizer["added_tokens"]:
        if added["special"]:
            kinds[added["id"]] = gguf.TokenType.CONTROL
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[number] for number in range(len(tokens))])
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(m) if isinstance(m, list) else m for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def convert(target):
    config, partial = document("config.json"), target.with_suffix(".partial")
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(partial, "llama")
    for add, field in (
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
    ):
        add(config[field])
    writer.add_rope_dimension_count(head_size)
    add_tokenizer(writer, config)
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in weights():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            tensor = interleaved(tensor, head_size)
        # conda-forge's build has no instructions for half floats, and runs eight bits far faster.
        kind = gguf.GGMLQuantizationType["Q8_0" if tensor.ndim > 1 else "F32"]
        known_as = names.get_name(name.removesuffix(".weight")) + ".weight"
        writer.add_tensor(known_as, gguf.quantize(np.asarray(tensor), kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.rename(target)


if __name__ == "__main__":
    convert(Path(sys.argv[1]))
