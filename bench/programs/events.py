"""Usage: events.py SEED

Uses threads, child processes, a timer and signals. What it prints does not depend on their timing.
"""

import hashlib
import os
import random
import selectors
import signal
import subprocess
import sys
import threading
import time
import zlib
from pathlib import Path


def through_thread(data: bytes) -> None:
    reader, writer = os.pipe()

    def send() -> None:
        print("one write sent", os.write(writer, data), file=sys.stderr)
        os.close(writer)

    thread = threading.Thread(target=send)
    thread.start()
    with open(reader, "rb") as stream:
        print(hashlib.sha256(stream.read()).hexdigest())
    thread.join()


def under_timer(data: bytes) -> None:
    ticked = []
    signal.signal(signal.SIGALRM, lambda number, frame: ticked.append(number))
    signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
    Path("packed").write_bytes(zlib.compress(data[:1_500_000]))
    print(subprocess.run(["cksum"], input=data, stdout=subprocess.PIPE, check=True).stdout)
    while not ticked:
        signal.pause()
    signal.setitimer(signal.ITIMER_REAL, 0)


def wait_for_children() -> None:
    children = [subprocess.Popen(["sleep", f"0.0{i}"]) for i in range(1, 4)]
    sleeper = subprocess.Popen(["sleep", "10"])
    start = time.monotonic()
    with selectors.EpollSelector() as selector:
        print(selector.select(0.04), 0.04 <= time.monotonic() - start < 5)
    sleeper.terminate()
    print([child.wait() for child in (*children, sleeper)])


def main() -> None:
    data = random.Random(int(sys.argv[1])).randbytes(6_000_000).hex().encode()
    through_thread(data)
    under_timer(data)
    wait_for_children()


if __name__ == "__main__":
    main()
