"""What the engine's scripts share: running the binary, and the measure of agreement on logits."""

import argparse
import json
import subprocess
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

# docs/models.md gives the reason.
TOLERANCE = 0.15
TEXTS = [
    "The quickest way to list hidden files in a shell is to run",
    'for i in range(1024):\n    print(f"{i:04d}  it\'s",   i * 37)\n\n\treturn',
    "Bitte lösche nicht die Sicherung vom 03.11.2026. 请先检查 the log, then",
]


def add_sluice_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sluice", default="target/release/sluice", help="the binary")


def sluice(binary: str, *arguments: str) -> Any:
    """The JSON that a command prints."""
    return json.loads(subprocess.run([binary, *arguments], check=True, stdout=subprocess.PIPE).stdout)


def distance(ours: ArrayLike, theirs: ArrayLike) -> float:
    """The root mean square difference, as a share of the spread of `theirs`."""
    return float(np.sqrt(np.mean(np.subtract(ours, theirs) ** 2)) / np.std(np.asarray(theirs)))
