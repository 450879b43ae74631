"""What a kind of program is given to prepare one seed's program, and what it gives back."""

import os
import random
import shutil
import subprocess
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
PROGRAMS = ROOT / "bench/programs"
BUILD_LOCK = threading.Lock()


class Missing(Exception):
    """The machine lacks what a kind of program needs."""


@dataclass(frozen=True)
class Program:
    command: list[str]
    status: int = 0  # natively


@dataclass(frozen=True)
class Case:
    folder: Path  # each run starts in a fresh copy of it
    common: Path  # for what is built once for all seeds
    choices: random.Random

    def tool(self, name: str, *arguments: str | Path) -> bytes:
        command = [installed(name), *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, check=True).stdout

    def build_once(self, name: str, *arguments: str | Path) -> str:
        path = self.common / name
        with BUILD_LOCK:
            if not path.exists():
                self.tool("gcc", *arguments, "-o", path)
        return str(path)

    def seed(self) -> str:
        return str(self.choices.getrandbits(31))

    def write_text(self, words: int, name: str = "input", separator: str = " ") -> str:
        vocabulary = [self.choices.randbytes(1 + i % 5).hex() for i in range(min(words, 3000))]
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(separator.join(self.choices.choices(vocabulary, k=words)))
        return name


Kind = Callable[[Case], Program]


def installed(name: str | Path) -> str:
    """The path of a file, or of a program in PATH."""
    path = str(name) if os.path.isabs(name) else shutil.which(str(name))
    if not path or not os.path.exists(path):
        raise Missing(name)
    return path
