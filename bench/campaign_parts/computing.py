"""Programs that mostly compute: Debian's, generated loop nests and csmith's."""

import subprocess
import time
from pathlib import Path

from .case import PROGRAMS, ROOT, Case, Program, installed

PROPERTY = ROOT / "tests/fixtures/property"
DEBIAN_LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
CSMITH_HEADERS = Path("/usr/include/csmith")

COMPILERS = (
    "gcc -O0",
    "gcc -O1 -no-pie",
    "gcc -O2 -g",
    "gcc -Os -s",
    "gcc -O3 -funroll-loops -fstack-protector-strong",
    "gcc -O3 -march=native",
    "clang -O1",
    "clang -O2 -g",
    "clang -O3 -march=native",
)
LAPACK_CALLS = (("dgemm", 700), ("dgetrf", 1000), ("dgeqrf", 800), ("dsyev", 600), ("dgesvd", 500))
RUN_SECONDS = 0.2

QUERY = """
create table t as with recursive c(i) as (select 1 union all select i + 1 from c where i < 120000)
  select i, i * {factor} % 10007 as k, hex(i * {factor}) as s from c;
create index by_k on t(k);
select k % 7, count(*), sum(length(s)), max(s) from t where s like '%33%' group by 1;
"""
SCRIPT = """
import re, zlib
words = sorted(str(i * {factor} % 100003) for i in range(200000))
text = " ".join(words)
print(len(re.findall("1[0-4]+7", text)), zlib.crc32(text.encode()), pow({factor}, 60000) % 9973)
"""


def gzip(case: Case) -> Program:
    level = case.choices.randint(4, 9)
    return Program([installed("/bin/gzip"), f"-{level}cn", case.write_text(600_000)])


def xz(case: Case) -> Program:
    options = [f"-{case.choices.randint(3, 6)}c", f"-T{case.choices.randint(1, 2)}"]
    text = case.write_text(150_000)
    return Program([installed("/usr/bin/xz"), *options, "--block-size=400K", text])


def sqlite(case: Case) -> Program:
    query = QUERY.format(factor=case.choices.randint(1000, 9999))
    return Program([installed("/usr/bin/sqlite3"), ":memory:", query])


def python(case: Case) -> Program:
    script = SCRIPT.format(factor=case.choices.randint(1000, 9999))
    return Program([installed("/usr/bin/python3"), "-c", script])


def lapack(case: Case) -> Program:
    libraries = [DEBIAN_LIBRARIES / name / f"lib{name}.so.3" for name in ("lapack", "blas")]
    links = [word for path in libraries for word in (installed(path), f"-Wl,-rpath,{path.parent}")]
    case.tool("gcc", "-O2", PROGRAMS / "lapack.c", *links, "-o", "program")
    routine, order = case.choices.choice(LAPACK_CALLS)
    return Program(["./program", routine, str(order + case.choices.randrange(32))])


def build_generated(case: Case, driver: Path, *flags: str) -> None:
    compiler = case.choices.choice(COMPILERS).split()
    ticker = [PROGRAMS / "ticker.c"] if case.choices.random() < 0.4 else []
    case.tool(*compiler, "-w", *flags, "-c", "generated.c")
    case.tool(*compiler, "generated.o", driver, *ticker, "-lm", "-o", "program")


def with_enough_rounds(case: Case) -> Program | None:
    """None for a program that takes too long even for one round, as some of csmith's do."""
    rounds = 1
    while True:
        start = time.monotonic()
        try:
            command = ["./program", str(rounds)]
            subprocess.run(command, cwd=case.folder, capture_output=True, timeout=2 * RUN_SECONDS)
        except subprocess.TimeoutExpired:
            return None
        seconds = time.monotonic() - start
        if seconds > RUN_SECONDS / 10:
            return Program(["./program", str(1 + int(rounds * RUN_SECONDS / seconds))])
        rounds *= 4


def kernels(case: Case) -> Program:
    glib = case.tool("pkg-config", "--cflags", "--libs", "glib-2.0").decode().split()
    sources = (PROGRAMS / "generate.c", ROOT / "tests/support/generator.c")
    generator = case.build_once("generate", f"-I{ROOT}", f"-I{ROOT}/include", *sources, *glib)
    (case.folder / "generated.c").write_bytes(case.tool(generator, case.seed()))
    build_generated(case, PROPERTY / "driver.c", f"-I{PROPERTY}")
    return with_enough_rounds(case) or kernels(case)


def csmith(case: Case) -> Program:
    case.tool("csmith", "--seed", case.seed(), "--max-funcs", "4", "--output", "generated.c")
    headers = installed(CSMITH_HEADERS)
    build_generated(case, PROGRAMS / "repeat.c", f"-I{headers}", "-Dmain=generated_main")
    return with_enough_rounds(case) or csmith(case)
