// Works for ever, and keeps in a file how many rounds it has done. With -DWITH_MPI, ranks meet after each.
#include <fcntl.h>
#include <sys/mman.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

int main(int argc, char **argv) {
  volatile long *rounds = mmap(0, sizeof(long), PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
  int rank = 0;
#ifdef WITH_MPI
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
  static volatile double cells[20000];
  for (double sum = 0;;) {
    for (int i = 0; i < 20000; i++) cells[i] = sum = sum * 0.999 + cells[i] * 0.0005 + 1;
#ifdef WITH_MPI
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
#endif
    if (rank == 0) ++*rounds;
  }
}
