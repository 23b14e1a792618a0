/* Stands in for a threaded MPI, which spins through the C library's mutexes. Build it once as libmpi.so with
   -DLIBRARY, and once as the program, which waits in it for all of its time. */
#include <pthread.h>
#include <time.h>

#ifdef LIBRARY
void MPI_Wait(void) {
    static pthread_mutex_t progress = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    while (clock() < 2 * CLOCKS_PER_SEC)
        for (int i = 0; i < 1000000; i++) {
            pthread_mutex_lock(&progress);
            pthread_mutex_unlock(&progress);
        }
}
#else
void MPI_Wait(void);
int main(void) { MPI_Wait(); }
#endif
