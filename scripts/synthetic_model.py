#!/usr/bin/env python3
"""Write a GGUF file of seeded noise with the shapes and tensor types of Qwen3-4B Q4_K_M.

Speed and memory do not depend on a dense model's values, so it stands in for the real file in
benchmarks; its verdicts mean nothing. It needs only numpy, and Qwen3's tokenizer.json.
"""

import argparse
import json
import math
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

VOCABULARY, HIDDEN, FEED_FORWARD, HEADS, KEY_HEADS, HEAD_SIZE, LAYERS = 151936, 2560, 9728, 32, 8, 128, 36
F32, Q4_K, Q6_K = 0, 12, 14
BYTES_PER_256 = {F32: 1024, Q4_K: 144, Q6_K: 210}
ALIGNMENT = 32
CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n<think>\n\n</think>\n\n{{ '' }}"
)

Value = str | int | float | list[str] | list[int]
Tensor = tuple[str, int, tuple[int, ...]]


def encode(value: Value) -> tuple[int, bytes]:
    """GGUF's number for a value's type, and its bytes."""
    if isinstance(value, str):
        return 8, struct.pack("<Q", len(value.encode())) + value.encode()
    if isinstance(value, float):
        return 6, struct.pack("<f", value)
    if isinstance(value, int):
        return 4, struct.pack("<I", value)
    item_type = 8 if isinstance(value[0], str) else 5
    return 9, struct.pack("<IQ", item_type, len(value)) + b"".join(encode(item)[1] for item in value)


def metadata(tokenizer: Path, layers: int) -> dict[str, Value]:
    spec = json.loads(tokenizer.read_bytes())
    known = {index: (text, 1) for text, index in spec["model"]["vocab"].items()}
    known |= {token["id"]: (token["content"], 3 if token["special"] else 4) for token in spec["added_tokens"]}
    tokens = [known.get(index, (f"[PAD{index}]", 5)) for index in range(VOCABULARY)]
    return {
        "general.architecture": "qwen3",
        "qwen3.block_count": layers,
        "qwen3.context_length": 40960,
        "qwen3.embedding_length": HIDDEN,
        "qwen3.feed_forward_length": FEED_FORWARD,
        "qwen3.attention.head_count": HEADS,
        "qwen3.attention.head_count_kv": KEY_HEADS,
        "qwen3.attention.key_length": HEAD_SIZE,
        "qwen3.attention.value_length": HEAD_SIZE,
        "qwen3.attention.layer_norm_rms_epsilon": 1e-6,
        "qwen3.rope.freq_base": 1e6,
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "qwen2",
        "tokenizer.ggml.tokens": [text for text, _ in tokens],
        "tokenizer.ggml.token_type": [kind for _, kind in tokens],
        "tokenizer.ggml.merges": [m if isinstance(m, str) else " ".join(m) for m in spec["model"]["merges"]],
        "tokenizer.ggml.eos_token_id": tokens.index(("<|im_end|>", 3)),
        "tokenizer.chat_template": CHAT,
    }


def tensors(layers: int) -> Iterator[Tensor]:
    """Each one's name, type and dimensions, the columns first."""
    yield "token_embd", Q6_K, (HIDDEN, VOCABULARY)
    yield "output_norm", F32, (HIDDEN,)
    for layer in range(layers):
        # Q4_K_M gives half of the layers six bits in two of their matrices.
        mixed = Q4_K if layer % 2 else Q6_K
        parts: list[Tensor] = [
            ("attn_norm", F32, (HIDDEN,)),
            ("attn_q_norm", F32, (HEAD_SIZE,)),
            ("attn_k_norm", F32, (HEAD_SIZE,)),
            ("ffn_norm", F32, (HIDDEN,)),
            ("attn_q", Q4_K, (HIDDEN, HEADS * HEAD_SIZE)),
            ("attn_k", Q4_K, (HIDDEN, KEY_HEADS * HEAD_SIZE)),
            ("attn_v", mixed, (HIDDEN, KEY_HEADS * HEAD_SIZE)),
            ("attn_output", Q4_K, (HEADS * HEAD_SIZE, HIDDEN)),
            ("ffn_gate", Q4_K, (HIDDEN, FEED_FORWARD)),
            ("ffn_up", Q4_K, (HIDDEN, FEED_FORWARD)),
            ("ffn_down", mixed, (FEED_FORWARD, HIDDEN)),
        ]
        yield from ((f"blk.{layer}.{name}", kind, dims) for name, kind, dims in parts)


def noise(rng: np.random.Generator, kind: int, count: int) -> bytes:
    if kind == F32:
        return rng.normal(1.0, 0.1, count).astype("<f4").tobytes()
    blocks = rng.integers(0, 256, (count // 256, BYTES_PER_256[kind]), np.uint8)
    if kind == Q4_K:
        # One scale and one minimum for every group, which centre the sixteen levels on zero.
        fixed = struct.pack("<ee", 5e-4, 5e-4 * 7.5) + bytes([8] * 8 + [0x88] * 4)
        blocks[:, :16] = np.frombuffer(fixed, np.uint8)
    else:
        blocks[:, -2:] = np.frombuffer(struct.pack("<e", 2e-5), np.uint8)
    return blocks.tobytes()


def write(tokenizer: Path, out: Path, layers: int = LAYERS) -> None:
    facts, table = metadata(tokenizer, layers), list(tensors(layers))
    header = bytearray(b"GGUF" + struct.pack("<IQQ", 3, len(table), len(facts)))
    for key, value in facts.items():
        value_type, encoded = encode(value)
        header += encode(key)[1] + struct.pack("<I", value_type) + encoded
    offset = 0
    for name, kind, dims in table:
        header += encode(f"{name}.weight")[1] + struct.pack(f"<I{len(dims)}QIQ", len(dims), *dims, kind, offset)
        offset += math.prod(dims) * BYTES_PER_256[kind] // 256
    rng = np.random.default_rng(0)
    with out.open("wb") as file:
        # Every tensor's size is a multiple of the alignment, so only the header is padded.
        file.write(header + bytes(-len(header) % ALIGNMENT))
        for _, kind, dims in table:
            file.write(noise(rng, kind, math.prod(dims)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokenizer", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--layers", type=int, default=LAYERS)
    args = parser.parse_args()
    write(args.tokenizer, args.out, args.layers)


if __name__ == "__main__":
    main()
