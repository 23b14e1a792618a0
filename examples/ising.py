"""Estimates a small magnet's strength with the Ising model."""

import copy
import math
import random
import sys

SIZE, TEMPERATURE = 32, 2.0


def flip_one(grid: list[list[int]]) -> None:
    x, y = random.randrange(SIZE), random.randrange(SIZE)
    around = grid[x - 1][y] + grid[x + 1 - SIZE][y] + grid[x][y - 1] + grid[x][y + 1 - SIZE]
    if random.random() < math.exp(-2 * grid[x][y] * around / TEMPERATURE):
        grid[x][y] *= -1


def magnetisation(grid: list[list[int]]) -> float:
    return abs(sum(map(sum, grid))) / SIZE**2


def simulate(steps: int) -> float:
    grid = [[1] * SIZE for _ in range(SIZE)]
    samples = []
    for _ in range(steps):
        for _ in range(SIZE):
            flip_one(grid)
        samples.append(copy.deepcopy(grid))
    return sum(map(magnetisation, samples)) / steps


random.seed(1)
print(f"magnetisation {simulate(int(sys.argv[1])):.2f}")
