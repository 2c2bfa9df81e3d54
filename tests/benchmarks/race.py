#!/usr/bin/env python3
"""Race a 70B and its 1B draft on real text, timed from an API client, at several settings.

SOURCE and DRAFT are SmolLM2-1.7B-Instruct Q4_K_M and SmolLM2-135M-Instruct Q8_0. They are padded to
the large models' sizes in FOLDER, which needs 43 GB; see tests/tools/pad_model.py.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from served import Streaming, ask, serving

HERE = Path(__file__).parent
# DRAFT stands for the padded draft model.
SETTINGS = {
    "auto": "--draft-model DRAFT",
    "256": "--draft-model DRAFT --draft-nodes 256",
    "512": "--draft-model DRAFT --draft-nodes 512",
    "768": "--draft-model DRAFT --draft-nodes 768",
    "no-draft": "",
    "no-draft-lookup-8": "--draft lookup --draft-nodes 8",
    "no-draft-self-256": "--draft self --draft-nodes 256",
    "no-draft-off": "--draft off",
}


def padded(source: Path, output: Path, sizes: str) -> Path:
    if not output.exists():
        script = HERE.parent / "tools" / "pad_model.py"
        subprocess.run([sys.executable, script, source, output, *sizes.split()], check=True)
    return output


def race(streaming: Streaming, prompts: list[str], tokens: int, long_text: str) -> str:
    replies = [ask(prompt, tokens) for prompt in prompts]
    long = ask(long_text, 1) if long_text else None
    rate = sum(r.tokens - 1 for r in replies) / sum(r.writing_s for r in replies)
    cells = [
        f"{rate:.2f}",
        " ".join(f"{(r.tokens - 1) / r.writing_s:.1f}" for r in replies),
        streaming.describe_link_pass(),
        f"{rate * streaming.link_pass_s:.2f}",
        f"{long.prompt_tokens / long.first_token_s:,.0f} ({long.prompt_tokens})" if long else "",
        f"{streaming.resident_layers} resident, {streaming.ring_layers} in the ring",
    ]
    return " | ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("draft", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cli", default="build/bin/spillway-cli")
    parser.add_argument("--only", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--prompts", type=Path, default=HERE / "chat_prompts.txt")
    parser.add_argument("--count", type=int, default=8, help="of the prompts")
    parser.add_argument("--tokens", type=int, default=128, help="the most in a reply")
    parser.add_argument("--long", type=Path, help="a text whose reading is timed too")
    parser.add_argument("--logs", type=Path, help="a folder for the server's logs")
    args = parser.parse_args()

    model = padded(args.source, args.folder / "70b.gguf", "--width 8192 --ffn 32000 --layers 80")
    draft = padded(args.draft, args.folder / "1b.gguf", "--width 2304 --ffn 4608")
    prompts = args.prompts.read_text().splitlines()[: args.count]
    long_text = args.long.read_text() if args.long else ""
    common = ["-m", str(model), "-c", "2048", "--vram-budget", "24G"]

    print("| Setting | Tokens/s | By prompt | A link pass | Tokens in it | Long prompt | Layers |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.only:
            options = [str(draft) if word == "DRAFT" else word for word in SETTINGS[name].split()]
            log = (args.logs or Path(scratch)) / f"{name}.log"
            with serving(args.cli, common + options, log) as streaming:
                row = race(streaming, prompts, args.tokens, long_text)
            print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
