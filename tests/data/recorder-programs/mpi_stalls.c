/* Ranks that never end. Usage: mpi_stalls mismatch|chatter */
#include <mpi.h>
#include <string.h>

static long one = 1, sum, rounds;

__attribute__((noinline)) static void rebalance(void) {
    MPI_Ssend(&one, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD); /* @rebalance */
    rounds++;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0 && strcmp(argv[1], "mismatch") == 0) rebalance();
    /* Healthy, though nothing on its stack ever changes. */
    for (;; rounds++) MPI_Allreduce(&one, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD); /* @reduce */
}
