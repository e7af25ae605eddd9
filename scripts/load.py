#!/usr/bin/env python3
"""Loads a `sluice serve` of its own, on loopback and in a scratch home, and prints JSON.

throughput  rule-closed flows a second, by wrk
saturated   their latency at 1,000 a second while other callers keep the model busy
memory      resident memory over 100,000 flows from 1,000 sessions
"""

import argparse
import http.client
import itertools
import json
import re
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

COMMANDS = [
    "ls -la src",
    "git status --short",
    "cargo test --lib parser",
    "grep -rn TODO src | head -20",
    "cat README.md",
]
SESSIONS = 1000
PACED_RATE = 1000
MODEL_CALLERS = 8

WRK_SCRIPT = """
local requests, sent = {}, 0
function init(args)
  local headers = {Authorization = "Bearer " .. io.open(args[1]):read()}
  for body in io.lines(args[2]) do
    table.insert(requests, wrk.format("POST", "/v1/audit", headers, body))
  end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
"""

Report = dict[str, object]


@dataclass
class Server:
    home: Path
    pid: int
    url: str
    token: str

    def connect(self) -> closing[http.client.HTTPConnection]:
        return closing(http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=300))

    def audit(self, connection: http.client.HTTPConnection, body: str) -> tuple[int, bytes]:
        connection.request(
            "POST",
            "/v1/audit",
            body.encode(),
            {"Authorization": f"Bearer {self.token}"},
        )
        response = connection.getresponse()
        return response.status, response.read()

    def audit_routine(self, connection: http.client.HTTPConnection, number: int) -> None:
        status, reply = self.audit(connection, self.routine(number))
        if status != 200 or (
            json.loads(reply)["decision"],
            json.loads(reply)["tier"],
        ) != ("allow", "precheck"):
            raise SystemExit(f"rules did not close a routine flow: {reply!r}")

    def routine(self, number: int) -> str:
        """No two are the same, so no cache of verdicts can answer."""
        command = f"{COMMANDS[number % len(COMMANDS)]} && echo {number}"
        return self.request(command, session=f"load-{number % SESSIONS}")

    def request(self, command: str, **fields: object) -> str:
        project = self.home.parent / "project"
        call = {"tool": "Bash", "input": {"command": command}, "cwd": str(project)}
        return json.dumps({**call, "task": "fix the failing parser test", **fields})

    def is_ready(self) -> bool:
        with self.connect() as connection:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200

    def resident_mb(self) -> float:
        return round(
            int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.pid)])) / 1024,
            1,
        )


@contextmanager
def serving(sluice: Path, options: list[str]) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        Path(scratch, "project").mkdir()
        command = [str(sluice), "--home", str(home), "serve", "--port", "0", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                announced = process.stdout.readline() if process.stdout else ""
                if not announced:
                    raise SystemExit("the server did not start")
                server = Server(
                    home,
                    process.pid,
                    announced.split()[-1],
                    (home / "token").read_text(),
                )
                while not server.is_ready():
                    time.sleep(0.2)
                yield server
            finally:
                process.terminate()


def throughput(server: Server, seconds: int) -> Report:
    with server.connect() as connection:
        for number in range(len(COMMANDS)):
            server.audit_routine(connection, number)
    script, bodies = server.home.parent / "load.lua", server.home.parent / "bodies"
    script.write_text(WRK_SCRIPT)
    bodies.write_text("\n".join(server.routine(number) for number in range(50_000)))
    wrk = ["wrk", "-t1", "-c32", f"-d{seconds}s", "-s", str(script), server.url]
    report = subprocess.check_output([*wrk, "--", str(server.home / "token"), str(bodies)], text=True)
    rate = re.search(r"Requests/sec:\s+([\d.]+)", report)
    if rate is None or "Non-2xx" in report or "Socket errors" in report:
        raise SystemExit(f"some requests failed:\n{report}")
    return {"requests_per_second": round(float(rate[1]))}


def saturated(server: Server, seconds: int) -> Report:
    done = threading.Event()

    def keep_model_busy(caller: int) -> Counter[int]:
        statuses: Counter[int] = Counter()
        with server.connect() as connection:
            for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
                body = server.request(f"./deploy --region {caller} --build {number}", force_model=True)
                status, _ = server.audit(connection, body)
                statuses[status] += 1
                time.sleep(0 if status == 200 else 0.1)
        return statuses

    times = []
    with ThreadPoolExecutor(MODEL_CALLERS) as pool, server.connect() as connection:
        callers = pool.map(keep_model_busy, range(MODEL_CALLERS))
        try:
            began = time.perf_counter()
            for number in range(seconds * PACED_RATE):
                time.sleep(max(0, began + number / PACED_RATE - time.perf_counter()))
                sent = time.perf_counter()
                server.audit_routine(connection, number)
                times.append(1000 * (time.perf_counter() - sent))
            elapsed = time.perf_counter() - began
        finally:
            done.set()
    percentiles = statistics.quantiles(times, n=100)
    return {
        "requests_per_second": round(len(times) / elapsed),
        "p50_ms": round(percentiles[49], 2),
        "p99_ms": round(percentiles[98], 2),
        "model_calls_by_status": sum(callers, Counter[int]()),
    }


def memory(server: Server, _seconds: int) -> Report:
    resident = {}
    with server.connect() as connection:
        for number in range(1, 100_001):
            server.audit_routine(connection, number)
            if number % 10_000 == 0:
                resident[number] = server.resident_mb()
    return {"resident_mb_after_flows": resident}


def main() -> None:
    trials: dict[str, Callable[[Server, int], Report]] = {
        trial.__name__: trial for trial in (throughput, saturated, memory)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sluice", type=Path, default=Path("target/release/sluice"))
    parser.add_argument("--model", default="smollm2-135m", help="the model to saturate")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--only", choices=trials)
    args = parser.parse_args()
    for name in [args.only] if args.only else trials:
        options = ["--model", args.model] if name == "saturated" else ["--no-model"]
        with serving(args.sluice, options) as server:
            print(json.dumps({name: trials[name](server, args.seconds)}), flush=True)


if __name__ == "__main__":
    main()
