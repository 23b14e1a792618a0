/* usage: work [hold MIB | huge MIB | spike MIB | spin SECONDS | touch FILE | wait FILE]...
 * Does each in turn. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static void* hold(size_t bytes) {
    volatile char* memory = malloc(bytes);
    for (size_t at = 0; at < bytes; at += 4096) memory[at] = 1;
    return (void*)memory;
}

static void hold_huge_pages(size_t bytes) {
    memset(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0), 1,
           bytes);
}

__attribute__((noinline)) void spin(double seconds) {
    const clock_t until = clock() + (clock_t)(seconds * CLOCKS_PER_SEC);
    while (clock() < until)
        for (volatile int turn = 0; turn < 1000000; turn++) continue;
}

int main(int count, char** words) {
    for (int at = 1; at + 1 < count; at += 2) {
        const char* value = words[at + 1];
        if (!strcmp(words[at], "hold")) hold((size_t)atoi(value) << 20);
        if (!strcmp(words[at], "huge")) hold_huge_pages((size_t)atoi(value) << 20);
        if (!strcmp(words[at], "spike")) free(hold((size_t)atoi(value) << 20));
        if (!strcmp(words[at], "touch")) close(creat(value, 0644));
        if (!strcmp(words[at], "spin")) spin(atof(value));
        while (!strcmp(words[at], "wait") && access(value, F_OK) != 0) usleep(200000);
    }
}
