"""Three forked workers read one array of 300 MiB, which they share."""

import multiprocessing
import time

DATA = b"x" * (300 << 20)


def look_up(index: int) -> int:
    time.sleep(1)
    return DATA[index]


with multiprocessing.get_context("fork").Pool(3) as pool:
    pool.map(look_up, range(99))
