"""A NumPy script whose time is all in compiled libraries, for as many seconds as its argument says."""

import sys
import time

import numpy as np


def match(matrix: np.ndarray) -> np.ndarray:
    result: np.ndarray = matrix @ matrix
    return result


def spectrum(signal: np.ndarray) -> np.ndarray:
    return np.fft.fft(signal)


def rank(signal: np.ndarray) -> np.ndarray:
    return np.sort(signal)


random = np.random.default_rng(1)
square, line = random.random((1200, 1200)), random.random(1 << 21)
end = time.time() + float(sys.argv[1])
while time.time() < end:
    match(square)
    spectrum(line)
    rank(line)
