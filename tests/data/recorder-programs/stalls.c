/* Programs that hang, crawl or grow, and their healthy twins. Usage: stalls NAME SECONDS. They print nothing. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define MIB (1 << 20)

static double start, length;
static volatile double sink;
static void *volatile kept;
static char block[MIB];

static double elapsed(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9 - start;
}

static void compute(double until) {
    while (elapsed() < until)
        for (int i = 0; i < 10000; i++) sink = sink * 0.999 + 0.5;
}

static void doze(double until) {
    double left = until - elapsed();
    if (left > 0) usleep(left * 1e6);
}

static void start_threads(long count, void *(*body)(void *)) {
    pthread_t thread;
    for (long i = 0; i < count; i++) pthread_create(&thread, NULL, body, (void *)i);
}

static pthread_mutex_t *accounts;
static pthread_barrier_t all_hold_one;

NOINLINE static void *transfer(void *number) {
    pthread_mutex_lock(&accounts[(long)number]);
    pthread_barrier_wait(&all_hold_one);
    pthread_mutex_lock(&accounts[((long)number + 1) % 3]); /* @transfer */
    return NULL;
}

/* The main thread stays busy beside the deadlock. */
static void ring(void) {
    accounts = calloc(3, sizeof *accounts);
    pthread_barrier_init(&all_hold_one, NULL, 3);
    start_threads(3, transfer);
    compute(length);
    exit(1);
}

static pthread_mutex_t outer = PTHREAD_MUTEX_INITIALIZER, inner = PTHREAD_MUTEX_INITIALIZER;

/* Long waits for two mutexes, which are taken in one order. */
static void *take_turns(void *number) {
    for (;;) {
        if ((long)number > 0) pthread_mutex_lock(&outer);
        pthread_mutex_lock(&inner);
        doze(elapsed() + 2);
        pthread_mutex_unlock(&inner);
        if ((long)number > 0) pthread_mutex_unlock(&outer);
        usleep(1000);
    }
}

static void turns(void) {
    start_threads(4, take_turns);
    compute(length);
    exit(1);
}

static void *await_work(void *unused) {
    static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&outer);
    for (;;) pthread_cond_wait(&work, &outer);
    return unused;
}

static void pool(void) {
    start_threads(8, await_work);
    compute(length);
    exit(1);
}

NOINLINE static void record_lock(void) {
    struct flock whole = {.l_type = F_WRLCK};
    int fd = open("table.db", O_RDWR | O_CREAT, 0600);
    fcntl(fd, F_SETLK, &whole);
    if (fork() == 0) {
        fcntl(fd, F_SETLKW, &whole); /* @record_lock */
        _exit(0);
    }
    doze(length);
    exit(1);
}

static void give_up(int number) { _exit(number != 0); }

NOINLINE static void lonely_fifo(void) {
    mkfifo("lonely.fifo", 0600);
    signal(SIGALRM, give_up);
    alarm(length);
    sink = open("lonely.fifo", O_RDONLY); /* @lonely_fifo */
}

/* The kernel keeps a vfork's parent in state D, as it does a caller of a file system that does not answer. */
NOINLINE static void unkillable(void) {
    if (vfork() == 0) {
        doze(length);
        _exit(0);
    }
    exit(1);
}

NOINLINE static void tiny_reads(void) {
    int fd = open("index.bin", O_RDWR | O_CREAT, 0600);
    sink = write(fd, block, MIB);
    while (elapsed() < length)
        for (int i = 0; i < 1000; i++) sink = pread(fd, block, 8, 8 * i); /* @tiny_reads */
}

static void large_writes(void) {
    FILE *file = fopen("large.out", "w");
    while (elapsed() < length) {
        rewind(file);
        for (int i = 0; i < 1000000; i++) fwrite(block, 16, 1, file);
        for (int i = 0; i < 16; i++) fwrite(block, MIB, 1, file);
    }
}

static void read_at_random(void) {
    int fd = open("random.in", O_RDWR | O_CREAT, 0600);
    sink = ftruncate(fd, 64 * MIB);
    for (int step = 0; elapsed() < length; step++) {
        lseek(fd, step * 37 % 64 * MIB, SEEK_SET);
        sink = read(fd, block, MIB / 4);
        doze(step * 0.02);
    }
}

static char *new_pages(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* What it keeps lies where the scratch buffer has just been. */
NOINLINE static void leak_over_scratch(void) {
    for (int step = 1; step <= 200; step++) {
        munmap(memset(new_pages(MIB), 1, MIB), MIB);
        kept = memset(new_pages(MIB), 1, MIB); /* @leak_over_scratch */
        doze(length * step / 200);
    }
}

/* The kernel touches three quarters of what it keeps. */
NOINLINE static void leak_by_reading(void) {
    int fd = open("/dev/zero", O_RDONLY);
    for (int step = 1; step <= 200; step++) {
        sink = read(fd, new_pages(MIB), 3 * MIB / 4);
        kept = memset(new_pages(MIB), 1, MIB / 4); /* @leak_by_reading */
        doze(length * step / 200);
    }
}

static void cache(void) {
    for (int step = 1; step <= 200; step++) {
        if (step <= 50) kept = memset(new_pages(4 * MIB), 1, 4 * MIB);
        doze(length * step / 200);
    }
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    start = elapsed();
    length = atof(argv[2]);
#define MODE(name) \
    if (strcmp(argv[1], #name) == 0) name()
    MODE(ring);
    MODE(turns);
    MODE(pool);
    MODE(record_lock);
    MODE(lonely_fifo);
    MODE(unkillable);
    MODE(tiny_reads);
    MODE(large_writes);
    MODE(read_at_random);
    MODE(leak_over_scratch);
    MODE(leak_by_reading);
    MODE(cache);
}
