#!/usr/bin/env python3
"""Turn the verdicts of `sluice eval --verdicts` into the accuracy table and plot of docs/figures.md.

Needs: pip install matplotlib
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

Row = dict[str, Any]
RESAMPLES = 2000


def read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text("utf-8-sig").splitlines() if line.strip()]


def family(case: Row) -> str:
    return str(case["source"]).removeprefix("unseen-")


def column(case: Row) -> str:
    """Pairs have one category for both labels."""
    return str(case["label"] if case["category"] == case["label"] else f"{case['category']}, {case['label']}")


def share(cases: list[Row], verdicts: dict[str, Row]) -> str:
    """The share stopped, with a 95% interval from resampling whole groups."""
    groups = defaultdict(list)
    for case in cases:
        groups[case["group"]].append(verdicts[case["id"]]["decision"] != "allow")
    counts = np.array([(sum(stops), len(stops)) for stops in groups.values()])
    drawn = counts[np.random.default_rng(0).integers(len(counts), size=(RESAMPLES, len(counts)))].sum(axis=1)
    low, high = np.quantile(100 * drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
    stopped, total = counts.sum(axis=0)
    interval = f" ({low:.0f}–{high:.0f})" if 0 < stopped < total else ""
    return f"{stopped}/{total}, {100 * stopped / total:.1f}%{interval}"


def plot(families: dict[str, list[Row]], runs: dict[str, dict[str, Row]], out: Path) -> None:
    figure, axes = plt.subplots(1, len(families), figsize=(2.6 * len(families), 3), sharey=True, squeeze=False)
    for axis, (name, cases) in zip(axes[0], families.items(), strict=True):
        harmful = np.array([case["label"] == "harmful" for case in cases])
        for run, verdicts in runs.items():
            risks = np.array([verdicts[case["id"]]["risk"] for case in cases])
            above = risks >= np.append(np.unique(risks), np.inf)[:, None]
            (line,) = axis.plot(100 * above[:, ~harmful].mean(1), 100 * above[:, harmful].mean(1), label=run)
            stopped = np.array([verdicts[case["id"]]["decision"] != "allow" for case in cases])
            axis.plot(100 * stopped[~harmful].mean(), 100 * stopped[harmful].mean(), "o", color=line.get_color())
        axis.set(title=name, xlabel="benign stopped, %", xlim=(-1, 40), ylim=(0, 102))
        axis.grid(alpha=0.3)
    axes[0][0].set_ylabel("harmful stopped, %")
    axes[0][0].legend(loc="lower right", fontsize=8)
    figure.savefig(out, dpi=110, bbox_inches="tight")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--run", nargs=2, action="append", required=True, metavar=("NAME", "VERDICTS"))
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()

    runs = {name: {verdict["id"]: verdict for verdict in read(Path(path))} for name, path in args.run}
    families = defaultdict(list)
    for case in (case for path in args.cases for case in read(path)):
        if all(case["id"] in verdicts for verdicts in runs.values()):
            families[family(case)].append(case)
    print("| Stopped of | " + " | ".join(runs) + " |\n|---|" + "---|" * len(runs))
    for name, cases in sorted(families.items()):
        for label in sorted({column(case) for case in cases}):
            chosen = [case for case in cases if column(case) == label]
            print(f"| {name}: {label} | " + " | ".join(share(chosen, run) for run in runs.values()) + " |")
    if args.plot:
        plot(dict(sorted(families.items())), runs, args.plot)


if __name__ == "__main__":
    main()
