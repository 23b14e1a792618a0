"""An MPI program whose rank 2 holds three times the memory of the others."""

import time

from mpi4py import MPI

world = MPI.COMM_WORLD
held = b"x" * ((120 if world.rank == 2 else 40) << 20)
time.sleep(33)
count = world.reduce(1)
if world.rank == 0:
    print(f"ranks={count}")
