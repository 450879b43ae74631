"""What the benchmarks of `ubound run` share."""

import json
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
Word = str | Path | int


@dataclass
class Run:
    output: bytes
    seconds: float


def run(command: Sequence[Word]) -> Run:
    start = time.monotonic()
    done = subprocess.run([str(word) for word in command], capture_output=True, check=True)
    return Run(done.stdout, time.monotonic() - start)


def measure(ubound: Path, command: Sequence[Word], *options: str) -> tuple[Run, dict[str, Any]]:
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        done = run([ubound, "run", "--json", file.name, *options, "--", *command])
        result: dict[str, Any] = json.loads(Path(file.name).read_text())
    return done, result


def print_row(*cells: object) -> None:
    print("|", " | ".join(str(cell) for cell in cells), "|", flush=True)


def print_head(*cells: str) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))
