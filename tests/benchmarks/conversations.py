#!/usr/bin/env python3
"""Time shared passes and kept prompts from API clients, for a model that streams in 24 GiB.

Random weights serve as well as trained ones. FOLDER lies on the drive to be measured, and needs
room for two chats' caches.
"""

import argparse
import mmap
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from served import Streaming, ask, serving

HERE = Path(__file__).parent


def time_clients(streaming: Streaming, clients: int, tokens: int) -> None:
    prompts = (HERE / "chat_prompts.txt").read_text().splitlines()[:clients]
    start = time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        replies = list(pool.map(lambda prompt: ask(prompt, tokens), prompts))
    rate = sum(reply.tokens for reply in replies) / (time.monotonic() - start)
    print(f"{clients} clients: {rate:.1f} tokens/s, {rate * streaming.link_pass_s:.2f} a link pass")


def time_first_token(label: str, streaming: Streaming, prompt: str) -> None:
    reply = ask(prompt, 4)
    print(
        f"{label}: first token after {reply.first_token_s:.2f} s, or "
        f"{reply.first_token_s / streaming.link_pass_s:.1f} link passes; "
        f"{reply.cached_tokens} of {reply.prompt_tokens} tokens were kept"
    )


def drop_from_page_cache(folder: Path) -> None:
    os.sync()
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def time_disk(folder: Path) -> None:
    def read(path: Path) -> int:
        with (
            os.fdopen(os.open(path, os.O_RDONLY | os.O_DIRECT), "rb", buffering=0) as file,
            mmap.mmap(-1, 16 << 20) as piece,
        ):
            return sum(iter(lambda: file.readinto(piece), 0))

    start = time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        size = sum(pool.map(read, filter(Path.is_file, folder.rglob("*"))))
    print(f"The disk reads the cache at {size / (time.monotonic() - start) / 1e9:.2f} GB/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("text", type=Path, help="the first message of a long chat")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cli", default="build/bin/spillway-cli")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--tokens", type=int, default=32, help="in each client's reply")
    parser.add_argument("--pause", type=float, default=4, help="seconds between two messages")
    parser.add_argument("--logs", type=Path, help="a folder for the server's logs")
    args = parser.parse_args()

    text = args.text.read_text()
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        logs = args.logs or Path(scratch)
        cache = Path(scratch) / "prompts"
        options = ["-m", args.model, "--vram-budget", "24G", "--prompt-cache", str(cache)]
        with serving(args.cli, options, logs / "first.log") as streaming:
            print(f"A link pass takes {streaming.describe_link_pass()}")
            time_clients(streaming, args.clients, args.tokens)
            for label, prompt in (
                ("A new chat", text),
                ("Another", text[::-1]),
                ("Back to the first", f"{text} Why?"),
            ):
                time.sleep(args.pause)
                time_first_token(label, streaming, prompt)
        drop_from_page_cache(cache)
        with serving(args.cli, options, logs / "second.log") as streaming:
            time_first_token("After a restart", streaming, f"{text} How?")
        time_disk(cache)


if __name__ == "__main__":
    main()
