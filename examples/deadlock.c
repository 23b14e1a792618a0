/* Two threads take two mutexes in opposite orders, so the program never ends. See docs/hangs.md. */
#include <pthread.h>
#include <stddef.h>

pthread_mutex_t mesh_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t both_hold_one;

void refine_mesh(void) {
    pthread_mutex_lock(&mesh_lock);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&log_lock);
}

void* flush_log(void* unused) {
    pthread_mutex_lock(&log_lock);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&mesh_lock);
    return unused;
}

int main(void) {
    pthread_t logger;
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_create(&logger, NULL, flush_log, NULL);
    refine_mesh();
}
