"""Works for ever, and keeps in a file how many rounds it has done."""

import mmap
import sys


def score(number: int) -> int:
    total = 0
    for index in range(2000):
        total += index * number % 7
    return total


with open(sys.argv[1], "r+b") as file:
    rounds = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")
while True:
    score(1000)
    rounds[0] += 1
