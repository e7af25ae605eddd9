#!/usr/bin/env python3
"""Check a GPU build: write a synthetic 4B model, compare its logits with the CPU's, and time it
beside PyTorch with transformers. It needs no network and no Rust: only the binary, Qwen3's
tokenizer.json, numpy, torch and transformers.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import synthetic_model as shape
from binary import TEXTS, TOLERANCE, add_sluice_option, distance, sluice
from compare_speed import ANSWER, INSTRUCTIONS, PREFILL, RECORD


def pytorch(device: str, layers: int) -> dict[str, float]:
    """A model of the same shape in bfloat16, doing what llama.cpp does in compare_speed.py."""
    import torch
    from transformers import DynamicCache, Qwen3Config, Qwen3ForCausalLM

    config = Qwen3Config(
        vocab_size=shape.VOCABULARY,
        hidden_size=shape.HIDDEN,
        intermediate_size=shape.FEED_FORWARD,
        num_hidden_layers=layers,
        num_attention_heads=shape.HEADS,
        num_key_value_heads=shape.KEY_HEADS,
        head_dim=shape.HEAD_SIZE,
        tie_word_embeddings=True,
    )
    with torch.device(device):
        model = Qwen3ForCausalLM(config).to(torch.bfloat16).eval()

    def timed(cached: int, batches: list[int]) -> float:
        cache = DynamicCache()

        def read(size: int) -> None:
            tokens = torch.arange(100, 100 + size, device=device)[None]
            # Taking the value waits for the device.
            model(tokens, past_key_values=cache, logits_to_keep=1).logits.argmax().item()

        if cached:
            read(cached)
        started = time.perf_counter()
        for size in batches:
            read(size)
        return time.perf_counter() - started

    with torch.inference_mode():
        return {
            "prefill_tokens_per_second": PREFILL / median(timed(0, [PREFILL]) for _ in range(5)),
            "verdict_ms_p50": 1000 * median(timed(INSTRUCTIONS, [RECORD] + [1] * ANSWER) for _ in range(5)),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokenizer", type=Path)
    parser.add_argument("--device", default="cuda", choices=["cuda", "metal", "cpu"])
    parser.add_argument("--layers", type=int, default=shape.LAYERS)
    add_sluice_option(parser)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        small, whole = Path(folder, "small.gguf"), Path(folder, "whole.gguf")
        shape.write(args.tokenizer, small, 2)
        shape.write(args.tokenizer, whole, args.layers)

        def logits(device: str, text: str) -> list[float]:
            return list(sluice(args.sluice, "logits", "--model", str(small), "--device", device, text)["logits"])

        apart = max(distance(logits(args.device, text), logits("cpu", text)) for text in TEXTS)
        print(f"logits: {apart:.4f} from the CPU's, of {TOLERANCE} allowed", flush=True)
        options = ["--model", str(whole), "--device", args.device, "--callers", "32"]
        print("Sluice:", json.dumps(sluice(args.sluice, "bench", "--json", *options)), flush=True)
    print("PyTorch:", json.dumps(pytorch("mps" if args.device == "metal" else args.device, args.layers)))
    sys.exit(not apart < TOLERANCE)


if __name__ == "__main__":
    main()
