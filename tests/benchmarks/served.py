"""Start `spillway-cli serve`, and time its replies from an API client."""

import json
import re
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PORT = 8700


@dataclass
class Reply:
    prompt_tokens: int = 0
    cached_tokens: int = 0
    tokens: int = 0
    first_token_s: float = 0
    writing_s: float = 0


@dataclass
class Streaming:
    """How the server placed its model."""

    link_bytes_per_s: float
    resident_layers: int
    ring_layers: int
    streamed_bytes: int

    @property
    def link_pass_s(self) -> float:
        return self.streamed_bytes / self.link_bytes_per_s

    def describe_link_pass(self) -> str:
        return f"{self.link_pass_s:.3f} s at {self.link_bytes_per_s / 1e9:.1f} GB/s"


def ask(prompt: str, max_tokens: int) -> Reply:
    body = {
        "messages": [{"role": "user", "content": prompt}],
        "max_tokens": max_tokens,
        "seed": 1,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    request = urllib.request.Request(
        f"http://127.0.0.1:{PORT}/v1/chat/completions",
        json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    reply = Reply()
    start = time.monotonic()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as stream:
        for event in (json.loads(line[6:]) for line in stream if line.startswith(b"data: {")):
            if "error" in event:
                sys.exit(f"The reply failed: {event['error']}")
            if not reply.first_token_s and any(c["delta"].get("content") for c in event["choices"]):
                reply.first_token_s = time.monotonic() - start
            if usage := event.get("usage"):
                reply.prompt_tokens = usage["prompt_tokens"]
                reply.cached_tokens = usage["prompt_tokens_details"]["cached_tokens"]
                reply.tokens = usage["completion_tokens"]
    reply.writing_s = time.monotonic() - start - reply.first_token_s
    return reply


def wait_for(server: subprocess.Popen[bytes], log: Path) -> None:
    while server.poll() is None:
        try:
            ask("Hello", 1)
            return
        except OSError:
            time.sleep(0.2)
    sys.exit(log.read_text())


@contextmanager
def serving(cli: str, options: list[str], log: Path) -> Iterator[Streaming]:
    """For a model that streams from RAM. The server has ended cleanly when this returns."""
    command = [cli, "serve", "--verbose", "--port", str(PORT), *options]
    with log.open("w") as errors, subprocess.Popen(command, stdout=errors, stderr=errors) as server:
        try:
            wait_for(server, log)
            pattern = r"run at (\S+) GB/s.*: (\d+) of \d+ layers resident, a ring of (\d+), (\d+) M"
            link, resident, ring, mebibytes = re.findall(pattern, log.read_text(), re.DOTALL)[0]
            yield Streaming(float(link) * 1e9, int(resident), int(ring), int(mebibytes) * 2**20)
        finally:
            server.terminate()
