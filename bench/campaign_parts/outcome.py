"""Runs a command in a fresh folder, and tells how two runs differ."""

import contextlib
import hashlib
import os
import shutil
import signal
import stat
import subprocess
from dataclasses import dataclass
from pathlib import Path

PATIENCE_SECONDS = 30
# Without what a surrounding make or git would pass on to those of the campaign.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("MAKE", "MFLAGS", "GIT_"))
} | {"LC_ALL": "C"}


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None after a hang
    output: bytes
    errors: bytes
    files: dict[str, str]


def describe(path: Path) -> str:
    mode = path.lstat().st_mode
    if stat.S_ISREG(mode):
        return f"{mode:o} {hashlib.sha256(path.read_bytes()).hexdigest()}"
    return f"{mode:o} {os.readlink(path) if stat.S_ISLNK(mode) else ''}"


def run(command: list[str], start: Path, keep_as: Path) -> Outcome:
    """Every copy of `start` has the same path while it is in use, as programs may record that."""
    folder = start.with_name("work")
    shutil.copytree(start, folder, symlinks=True)
    with subprocess.Popen(
        command,
        cwd=folder,
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=PATIENCE_SECONDS)
            status: int | None = process.returncode
        except subprocess.TimeoutExpired as hang:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            status, output, errors = None, hang.stdout or b"", hang.stderr or b""
    folder.rename(keep_as)
    files = {str(path.relative_to(keep_as)): describe(path) for path in keep_as.rglob("*")}
    return Outcome(status, output, errors, files)


def difference(outcome: Outcome, native: Outcome) -> str | None:
    if outcome.status is None:
        return "it hung"
    if outcome.status != native.status:
        return f"status {outcome.status}, natively {native.status}: {outcome.errors[:200]!r}"
    if outcome.output != native.output:
        return "standard output differs"
    if outcome.errors != native.errors:
        return f"standard error is {outcome.errors[:200]!r}, natively {native.errors[:200]!r}"
    if changed := sorted({name for name, _ in outcome.files.items() ^ native.files.items()}):
        return f"files differ: {', '.join(changed[:5])}"
    return None
