"""Suggestions a second from `streamlda serve`, by wrk, beside another installation.

python -m streamlda.simulations.benchmarks.serve [OTHER_PYTHON]
"""

import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx

SCRIPT = """request = function()
  return wrk.format("GET", "/api/suggest?user=user" .. math.random(0, {users} - 1))
end"""


class Result(NamedTuple):
    """`cpu_seconds` are the server's, and so hold on a busy machine."""

    requests: int
    seconds: float
    cpu_seconds: float


def measure(
    pythons: list[str], users: int = 2000, rounds: int = 5, seconds: int = 3
) -> list[Result]:
    """The servers take turns. The last Python saves the model, so it should be the oldest."""
    with TemporaryDirectory() as name, ExitStack() as stack:
        folder, source = Path(name), f"simulated://?events={30 * users}&users={users}"
        learn = [pythons[-1], "-m", "streamlda", "run", source, "--state", "model"]
        subprocess.run(learn, cwd=folder, check=True)
        (script := folder / "users.lua").write_text(SCRIPT.format(users=users))
        urls = [stack.enter_context(_serving(python, folder)) for python in pythons]
        _, *spells = ([_spell(url, script, seconds) for url in urls] for _ in range(1 + rounds))
    return [Result(*map(sum, zip(*each, strict=True))) for each in zip(*spells, strict=True)]


@contextmanager
def _serving(python: str, folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [python, "-m", "streamlda", "serve", "--state", "model", "--http", str(port)]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    _cpu_seconds(url)
                    break
                time.sleep(0.5)
            yield url
        finally:
            process.terminate()


def _spell(url: str, script: Path, seconds: int) -> Result:
    before = _cpu_seconds(url)
    command = ["wrk", "-t1", "-c16", f"-d{seconds}", "-s", str(script), url]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"some requests failed:\n{report}")
    requests = int(re.findall(r"(\d+) requests in", report)[0])
    return Result(requests, seconds, _cpu_seconds(url) - before)


def _cpu_seconds(url: str) -> float:
    metrics = httpx.get(f"{url}/metrics", trust_env=False).text
    return float(re.findall(r"^process_cpu_seconds_total (\S+)", metrics, re.M)[0])


if __name__ == "__main__":
    pythons = [sys.executable, *sys.argv[1:]]
    for python, (requests, seconds, cpu_seconds) in zip(pythons, measure(pythons), strict=True):
        print(
            f"{python}: {requests / seconds:,.0f} a second; {cpu_seconds / requests * 1e6:.0f} µs "
            f"of CPU each, or {requests / cpu_seconds:,.0f} a second on a whole core"
        )
