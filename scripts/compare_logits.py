#!/usr/bin/env python3
"""Compare Sluice's tokens and logits with llama.cpp's on one model. Fails past the tolerance.

Needs: pip install llama-cpp-python
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from binary import TEXTS, TOLERANCE, add_sluice_option, distance, sluice
from llama_cpp import Llama


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="as `sluice --model` takes it")
    parser.add_argument("--fixture", type=Path, help="write some of llama.cpp's logits here, for the tests")
    add_sluice_option(parser)
    args = parser.parse_args()

    ours = [sluice(args.sluice, "logits", "--model", args.model, text) for text in TEXTS]
    peer = Llama(ours[0]["file"], n_ctx=256, logits_all=True, verbose=False)
    references, agree = [], True
    for text, answer in zip(TEXTS, ours, strict=True):
        tokens = peer.tokenize(text.encode(), add_bos=False)
        peer.reset()
        peer.eval(tokens)
        logits = np.array(peer.scores[len(tokens) - 1])
        apart = distance(answer["logits"], logits)
        same_top = int(np.argmax(answer["logits"])) == int(logits.argmax())
        print(f"same tokens: {tokens == answer['tokens']}, same top token: {same_top}, distance: {apart:.4f}")
        agree &= tokens == answer["tokens"] and apart < TOLERANCE
        rows = [*np.argsort(-logits)[:16].tolist(), *range(0, len(logits), len(logits) // 112)]
        kept = [round(float(logits[row]), 3) for row in rows]
        references.append({"text": text, "tokens": tokens, "rows": rows, "logits": kept})
    if args.fixture:
        args.fixture.write_text("[\n" + ",\n".join(map(json.dumps, references)) + "\n]\n")
    sys.exit(not agree)


if __name__ == "__main__":
    main()
