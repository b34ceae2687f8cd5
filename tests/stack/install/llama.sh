#!/bin/bash
# llama.cpp from conda-forge with SmolLM2, and the embedding model: the real models that tests use.
set -euo pipefail

root="$(cd "$(dirname "$0")/../../.." && pwd)"
target="$root/.stack/llama"
python="$root/.venv/bin/python"

if [ ! -x "$target/bin/llama-server" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "llama.cpp comes from conda-forge; install micromamba and run this again." >&2
        exit 1
    fi
    rm -rf "$target"
    micromamba create -y -q -p "$target" --override-channels -c conda-forge 'llama.cpp=*=cpu*'
fi

[ -f "$root/.stack/smollm2-q8.gguf" ] || "$python" "$root/tests/stack/llama/convert.py" "$root/.stack/smollm2-q8.gguf"

[ -f "$root/.stack/minilm/onnx/model_quantized.onnx" ] || "$root/.venv/bin/hf" download \
    Xenova/all-MiniLM-L6-v2 tokenizer.json onnx/model_quantized.onnx --local-dir "$root/.stack/minilm"
