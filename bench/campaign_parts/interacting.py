"""Programs that do I/O, use timers and signals, reload libraries or start other programs."""

from .case import PROGRAMS, Case, Program, installed

PIPELINES = (
    "sort input | uniq -c | sort -k1,1nr -k2 | tee counts | head -n 20000 | sha256sum",
    "cat input input input | tr a-f A-F | base64 | tac | tee encoded | cksum; wc input >&2",
    "split -n l/4 input part; for p in part*; do sort $p >$p.s & done; wait; sort -m *.s | b2sum",
    "yes $(head -n 9 input) | head -c 40M | md5sum; seq 500000 | paste - input | cut -f2 | wc",
)
# The record counts that dd prints tell of any short read.
COPIES = (
    "dd if=/dev/urandom of=noise bs={size}M count=8 status=noxfer; wc -c <noise; rm noise",
    "dd if=/dev/zero of=/dev/null bs={size}0M count=40 status=noxfer",
    "dd if=/dev/zero bs={size}M count=12 status=noxfer | md5sum",
    "dd if=/dev/zero of=zeros bs={size}M count=6 status=noxfer; dd if=zeros bs=1M status=none | wc",
)
ARCHIVE = """
tar --sort=name --mtime=@0 -c {compression} -f archive tree
mkdir copy
cat archive | tar -x {compression} -v -C copy
diff -r tree copy/tree
"""
# The dates are fixed, and the index goes since it holds inode numbers.
HISTORY = """
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_AUTHOR_DATE='1000000000 +0000' GIT_COMMITTER_DATE='1000000000 +0000'
git init -q -b main --template= tree
cd tree
git config user.name Test
git config user.email test@example.invalid
git config pack.threads 1
git config maintenance.auto false
git add .
git commit -m first
sed -i 's/^{digit}/x/' 0/*
git commit -am second
git repack -adq
git clone -q --bare --no-local --template= . ../clone
git -C ../clone fsck
git log -p | cksum
rm .git/index
"""
MAKEFILE = """
all: sums
sums: a.so b.so c.so sorted
\tcksum $^ | tee $@
%.so: plugin.c
\tgcc {level} -shared -fPIC -DSHAPE=$(words $(filter a b,$*) $(filter a,$*)) $< -o $@
sorted: input
\tsort $< | gzip -n >$@
"""


def shell(script: str, *arguments: str) -> Program:
    return Program([installed("sh"), "-ec", script, "sh", *arguments])


def write_tree(case: Case, words: int) -> None:
    for i in range(24):
        case.write_text(case.choices.randrange(1, words), f"tree/{i % 3}/{i}", "\n")


def coreutils(case: Case) -> Program:
    case.write_text(300_000, separator="\n")
    return shell(case.choices.choice(PIPELINES))


def dd(case: Case) -> Program:
    return shell(case.choices.choice(COPIES).format(size=case.choices.randint(3, 6)))


def tar(case: Case) -> Program:
    installed("/usr/bin/xz")
    write_tree(case, 20_000)
    return shell(ARCHIVE.format(compression=case.choices.choice(("-z", "-I 'xz -0'"))))


def git(case: Case) -> Program:
    installed("git")
    write_tree(case, 6000)
    return shell(HISTORY.format(digit=case.choices.randrange(10)))


def make(case: Case) -> Program:
    case.write_text(100_000, separator="\n")
    (case.folder / "plugin.c").write_bytes((PROGRAMS / "plugin.c").read_bytes())
    (case.folder / "Makefile").write_text(MAKEFILE.format(level=f"-O{case.choices.randint(1, 3)}"))
    return Program([installed("make"), "--silent", f"-j{case.choices.randint(2, 4)}"])


def perl_children(case: Case) -> Program:
    return Program([installed("perl"), str(PROGRAMS / "children.pl"), case.seed()], status=3)


def python_events(case: Case) -> Program:
    return Program([installed("/usr/bin/python3"), str(PROGRAMS / "events.py"), case.seed()])


def server(case: Case) -> Program:
    listener = (installed("/usr/bin/python3"), str(PROGRAMS / "server.py"))
    client = (installed("perl"), str(PROGRAMS / "client.pl"))
    return shell('"$1" "$2" 3 | "$3" "$4" 3 "$5"', *listener, *client, case.seed())


def load_libraries(case: Case, mode: str) -> Program:
    program = case.build_once("reload", "-O2", PROGRAMS / "reload.c", "-ldl")
    level = f"-O{case.choices.randint(2, 3)}"
    libraries = []
    for shape, factor in ((1, 1001), (1, 1003), (case.choices.choice((0, 2)), 1001)):
        flags = (level, f"-DSHAPE={shape}", f"-DFACTOR={factor}")
        name = f"plugin{''.join(flags)}.so"
        libraries.append(case.build_once(name, *flags, "-shared", "-fPIC", PROGRAMS / "plugin.c"))
    return Program([program, mode, "300", *libraries, *libraries[:2]])


def reload(case: Case) -> Program:
    return load_libraries(case, case.choices.choice(("load", "rename")))


def overwrite(case: Case) -> Program:
    return load_libraries(case, "overwrite")


def blocking(case: Case) -> Program:
    sources = sorted((PROGRAMS / "blocking").glob("*.c"))
    program = case.build_once("blocking", "-O2", "-D_GNU_SOURCE", "-pthread", *sources)
    return Program([program, case.seed()])
