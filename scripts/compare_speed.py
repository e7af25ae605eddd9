#!/usr/bin/env python3
"""Time Sluice and llama.cpp on one GGUF file, in turns, and print the ratios.

llama.cpp's verdict is the least that a general server must do: read a 64-token record after 300
cached tokens of instructions, then decode 48 tokens of JSON. It pays nothing for sampling, a
grammar or HTTP.

Needs: pip install llama-cpp-python, which compiles it for this processor.
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import median

from binary import add_sluice_option, sluice

INSTRUCTIONS, RECORD, ANSWER, PREFILL, DECODE = 300, 64, 48, 128, 16
# Each figure, and whether more is better.
FIGURES = {
    "prefill_tokens_per_second": True,
    "decode_tokens_per_second": True,
    "verdict_ms_p50": False,
    "first_verdict_ms": False,
    "peak_rss_mb": False,
}


def llama_cpp(path: str, threads: int) -> dict[str, float]:
    from llama_cpp import Llama

    started = time.perf_counter()
    model = Llama(path, n_ctx=1024, n_threads=threads, n_threads_batch=threads, flash_attn=True, verbose=False)

    def timed(cached: int, batches: list[int]) -> float:
        model.n_tokens = cached
        before = time.perf_counter()
        for size in batches:
            model.eval(range(100, 100 + size))
        return time.perf_counter() - before

    timed(0, [INSTRUCTIONS])
    verdicts = [timed(INSTRUCTIONS, [RECORD] + [1] * ANSWER)]
    first_verdict = time.perf_counter() - started
    verdicts.append(timed(INSTRUCTIONS, [RECORD] + [1] * ANSWER))
    return {
        "prefill_tokens_per_second": PREFILL / min(timed(0, [PREFILL]) for _ in range(2)),
        "decode_tokens_per_second": DECODE / min(timed(0, [1] * DECODE) for _ in range(2)),
        "verdict_ms_p50": 1000 * min(verdicts),
        "first_verdict_ms": 1000 * first_verdict,
        "peak_rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gguf")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=1)
    add_sluice_option(parser)
    args = parser.parse_args()

    ours, theirs = [], []
    for _ in range(args.rounds):
        options = ["--model", args.gguf, "--device", "cpu", "--threads", str(args.threads)]
        ours.append(sluice(args.sluice, "bench", "--json", "--verdicts", "5", *options))
        # A process of its own, so that its peak memory is its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            theirs.append(process.submit(llama_cpp, args.gguf, args.threads).result())
    print(f"{ours[0]['model']}\n{'':26}{'Sluice':>10}{'llama.cpp':>11}{'better by':>11}")
    for figure, more_is_better in FIGURES.items():
        mine, peer = (median(run[figure] for run in runs) for runs in (ours, theirs))
        print(f"{figure:26}{mine:10.1f}{peer:11.1f}{mine / peer if more_is_better else peer / mine:10.2f}x")


if __name__ == "__main__":
    main()
