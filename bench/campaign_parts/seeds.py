"""Turns a seed into a program, and holds its runs under ubound against a native one."""

import json
import random
import shlex
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from . import computing, interacting
from .case import PROGRAMS, Case, Kind, Missing, Program
from .outcome import Outcome, difference, run

METHODS = ((), ("--method", "twin"), ("--method", "scout"), ("--method", "both"))
RUNS_PER_SEED = len(METHODS)

# These spend their time in loops, so runs that measure none prove little.
LOOP_KINDS: tuple[Kind, ...] = (
    *(computing.kernels, computing.csmith, computing.gzip, computing.xz, computing.sqlite),
    *(computing.python, computing.lapack, interacting.reload, interacting.overwrite),
)
# Seeds take these in turn. Generated programs differ more from seed to seed, so they come oftener.
KINDS: tuple[Kind, ...] = (
    *LOOP_KINDS,
    *(interacting.coreutils, interacting.dd, interacting.tar, interacting.git, interacting.make),
    *(interacting.perl_children, interacting.python_events, interacting.server),
    interacting.blocking,
    *(computing.kernels, interacting.blocking, computing.csmith, interacting.blocking),
    *(computing.kernels, interacting.blocking, interacting.blocking),
)


class FailsNatively(Exception):
    """The fault is the campaign's or the machine's."""


@dataclass(frozen=True)
class Run:
    kind: Kind
    is_perf_forbidden: bool
    has_failed: bool
    has_samples: bool
    has_measured_loop: bool


def run_traced(
    prefix: list[str], program: Program, native: Outcome, start: Path, number: int
) -> tuple[str | None, list[str]]:
    """What differs from the native run, if anything, and the command."""
    # ubound reports on standard error. Where the program inherits that stream, only its beginning
    # can be compared, so half of the runs give the program a file of its own.
    errors = start.with_name(f"errors-{number}")
    is_separate = number >= RUNS_PER_SEED // 2
    redirection = ["sh", "-c", 'exec "$@" 2>"$0"', str(errors)] if is_separate else []
    command = [*prefix, "--", *redirection, *program.command]
    outcome = run(command, start, start.with_name(f"run-{number}"))
    if errors.exists():
        outcome = replace(outcome, errors=errors.read_bytes())
    elif outcome.errors.startswith(native.errors) and outcome.status == native.status:
        outcome = replace(outcome, errors=native.errors)
    return difference(outcome, native), command


def read_result(path: Path) -> tuple[bool, bool] | None:
    """Whether the run has samples, and whether it has a measured loop."""
    try:
        result = json.loads(path.read_text())
    except (FileNotFoundError, json.JSONDecodeError):
        return None
    is_measured = any(loop["headroom"] and loop["method"] != "static" for loop in result["loops"])
    return bool(result["samples"]), is_measured


def run_seed(ubound: str, common: Path, seed: int, count: int) -> list[Run]:
    """Makes `count` runs, every second one without perf events. Keeps the files of a failure."""
    kind = KINDS[seed % len(KINDS)]
    title = f"seed {seed}, {kind.__name__}"
    folder = common / str(seed)
    case = Case(folder / "start", common, random.Random(seed))
    case.folder.mkdir(parents=True)
    try:
        program = kind(case)
    except Missing as missing:
        print(f"{title}: skipped, as {missing} is not installed")
        return []
    native = run(program.command, case.folder, folder / "native")
    if native.status != program.status:
        raise FailsNatively(f"{title} fails natively, in {folder}: {native.errors[-300:]!r}")
    no_perf = case.build_once("no-perf", PROGRAMS / "no-perf.c")
    runs = []
    for number, method in enumerate(random.Random(seed).sample(METHODS, count)):
        launcher = [no_perf] if number % 2 else []
        path = folder / f"result-{number}.json"
        prefix = [*launcher, ubound, "run", "--json", str(path), *method]
        fault, command = run_traced(prefix, program, native, case.folder, number)
        result = read_result(path)
        if fault := fault or (None if result else "there is no result"):
            place = f"in a copy of {case.folder}"
            print(f"{title}, run {number}: {fault}\n    {place}: {shlex.join(command)}", flush=True)
        runs.append(Run(kind, bool(launcher), bool(fault), *(result or (False, False))))
    if not any(each.has_failed for each in runs):
        shutil.rmtree(folder)
    return runs
