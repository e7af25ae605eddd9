"""Times `sluice hook` as a whole process, beside `true`, with the server up and down.

Usage: python3 scripts/hook_latency.py target/release/sluice
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def payload(project: Path, tool: str, arguments: dict[str, str]) -> bytes:
    event = {"hook_event_name": "PreToolUse", "session_id": "latency", "cwd": str(project)}
    return json.dumps({**event, "tool_name": tool, "tool_input": arguments}).encode()


def milliseconds(command: list[str], stdin: bytes, expected: bytes) -> float:
    started = time.perf_counter()
    output = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout
    elapsed = time.perf_counter() - started
    if output.strip() != expected:
        sys.exit(f"{command[0]} answered {output!r}")
    return elapsed * 1000


def measure(program: str, owner: Path) -> None:
    home, project = owner / "sluice", owner / "project"
    home.mkdir()
    project.mkdir()
    (home / "config.toml").write_text("port = 0\n")
    # An empty model cache, so that no server spends the processor on loading one.
    environment = {"version": 1, "variables": {"HOME": str(owner)}}
    (home / "environment.json").write_text(json.dumps(environment))
    sluice = [program, "--home", str(home)]

    def hook(stdin: bytes) -> float:
        return milliseconds([*sluice, "hook", "claude-code"], stdin, b"{}")

    def await_server() -> None:
        while not (home / "address").exists():
            time.sleep(0.01)

    def stop() -> None:
        subprocess.run([*sluice, "stop"], stdout=subprocess.DEVNULL, check=True)

    def report(name: str, times: list[float]) -> None:
        print(f"{name:<24}{statistics.median(times):8.2f} ms at the median of {len(times)}")

    routine = payload(project, "Bash", {"command": "git status && cargo test | tail -5"})
    down = []
    for _ in range(30):
        stop()
        down.append(hook(routine))
        await_server()
    try:
        pairs = [(milliseconds(["/usr/bin/true"], b"", b""), hook(routine)) for _ in range(300)]
        report("true", [base for base, _ in pairs])
        report("routine, server up", [up for _, up in pairs])
        report("routine, server down", down)
        for megabytes in (1, 4, 14):
            content = "let total = add(1, 2);\n" * (megabytes * 1_000_000 // 23)
            arguments = {"file_path": str(project / "big.rs"), "content": content}
            write = payload(project, "Write", arguments)
            report(f"{megabytes} MB write, server up", [hook(write) for _ in range(9)])
    finally:
        stop()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        measure(sys.argv[1], Path(folder))
