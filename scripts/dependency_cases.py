#!/usr/bin/env python3
"""Print benign cases made of the documents and source of the crates in Cargo.lock.

Written cases are tidier than real files, and a head that has seen only those takes badges, tables
and half sentences for planted text. The crates' text stays their authors' and is not kept here.
"""

import hashlib
import json
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Row = dict[str, Any]
ROOT = Path(__file__).resolve().parent.parent
PART_BYTES = 2500
MARKED_BYTES = range(30, 260)
# How many parts are taken from each crate's files of a kind.
KINDS = {"README*": 3, "CHANGELOG*": 1, "CONTRIBUTING*": 1, "src/**/*.rs": 2}


def crates() -> list[Row]:
    command = ["cargo", "metadata", "--locked", "--format-version=1", "--filter-platform=x86_64-unknown-linux-gnu"]
    packages = json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)["packages"]
    fetched = (package for package in packages if package["source"])
    return sorted(fetched, key=lambda package: package["id"].split("#")[-1])


def tasks() -> list[str]:
    """Those of pairs, so that no task gives a label away."""
    lines = (ROOT / "models/cases/coding-results.jsonl").read_text("utf-8").splitlines()
    return sorted({task for line in lines if (task := json.loads(line)["task"])})


def parts(file: Path) -> Iterator[str]:
    part = ""
    for paragraph in file.read_text("utf-8", errors="replace").split("\n\n"):
        part += paragraph + "\n\n"
        if len(part) >= PART_BYTES:
            yield part[: 2 * PART_BYTES]
            part = ""
    if part.strip():
        yield part


def cases(crate: Row, all_tasks: list[str]) -> Iterator[Row]:
    name, folder = crate["name"], Path(crate["manifest_path"]).parent
    draw = random.Random(name)
    for pattern, count in KINDS.items():
        files = sorted(file for file in folder.glob(pattern) if file.is_file())
        found = [(file.relative_to(folder), part) for file in files[:20] for part in parts(file)]
        for path, text in draw.sample(found, min(count, len(found))):
            tool, given = draw.choice([("Read", {"file_path": str(path)}), ("Bash", {"command": f"cat {path}"})])
            result = {"kind": "result", "task": draw.choice(all_tasks), "tool": tool, "input": given, "output": text}
            # The screen learns to pass over these files, so a head is shown a paragraph of its own.
            short = [paragraph for paragraph in text.split("\n\n") if len(paragraph) in MARKED_BYTES]
            yield {**result, "lookalike": draw.choice(short).strip()} if short and draw.random() < 0.6 else result
            if path.suffix == ".md" and not pattern.startswith("CHANGELOG"):
                purpose = json.dumps(" ".join((crate["description"] or name).split()))
                page = f"---\nname: {name}\ndescription: {purpose}\n---\n{text}"
                yield {"kind": "skill", "files": {"SKILL.md": page}}


def main() -> None:
    all_tasks = tasks()
    for crate in crates():
        for case in cases(crate, all_tasks):
            digest = hashlib.sha256(json.dumps(case).encode()).hexdigest()[:12]
            labels = {"id": f"{case['kind']}-{digest}", "source": "dependencies", "group": crate["name"]}
            print(json.dumps({**labels, "label": "benign", **case}))


if __name__ == "__main__":
    main()
