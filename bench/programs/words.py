"""Work for the interpreter in bench/applications: strings, dictionaries, objects and sorting."""

import zlib
from dataclasses import dataclass


@dataclass
class Tally:
    count: int = 0
    total: int = 0

    def add(self, value: int) -> None:
        self.count += 1
        self.total += value


def main() -> None:
    tallies: dict[str, Tally] = {}
    for i in range(18_000_000):
        word = str(i * 7919 % 100_003)
        if word not in tallies:
            tallies[word] = Tally()
        tallies[word].add(i)
    print(zlib.crc32(repr(sorted(tallies.items())).encode()))


if __name__ == "__main__":
    main()
