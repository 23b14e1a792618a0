// Spends CPU time under stacks that are hard to unwind.   usage: stack_shapes SHAPE CPU_SECONDS [LIBRARY]
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
static double seconds;
static volatile double sink;

static int goes_on(void) { return clock() < seconds * CLOCKS_PER_SEC; }

KEPT void spin(void) {
  while (goes_on())
    for (int i = 0; i < 1000000; i++) sink += i; // @spin
}

KEPT void keep(void *memory) { __asm__ volatile("" : : "r"(memory) : "memory"); }

// GCC finds this frame through a pointer that it has stored.
KEPT void realigned(int size) {
  _Alignas(64) char fixed[64];
  char varied[size];
  keep(fixed), keep(varied), spin(), keep(fixed);
}

KEPT void large_frame(void) {
  char array[100000];
  keep(array), spin(), keep(array);
}

KEPT void handler(int number) { spin(), sink = number; }
KEPT void interrupted(void) { signal(SIGUSR1, handler), raise(SIGUSR1), sink = 0; }

KEPT void asks_the_time(void) {
  struct timespec now;
  while (goes_on())
    for (int i = 0; i < 100000; i++) clock_gettime(CLOCK_MONOTONIC, &now);
}

KEPT void reads_noise(void) {
  static char block[1 << 20];
  int noise = open("/dev/urandom", O_RDONLY);
  while (goes_on()) sink += read(noise, block, sizeof block);
}

KEPT void loads(const char *library) {
  double all = seconds;
  seconds = 0.3, spin(), seconds = all;
  double (*integrate)(long) = (double (*)(long))dlsym(dlopen(library, RTLD_NOW), "integrate");
  puts("loaded"), fflush(stdout);
  while (goes_on()) sink += integrate(1000000);
}

int main(int argc, char **argv) {
  const char *shape = argv[1];
  seconds = atof(argv[2]);
  if (!strcmp(shape, "plain")) spin();
  if (!strcmp(shape, "realigned")) realigned(argc);
  if (!strcmp(shape, "large_frame")) large_frame();
  if (!strcmp(shape, "interrupted")) interrupted();
  if (!strcmp(shape, "asks_the_time")) asks_the_time();
  if (!strcmp(shape, "loads")) loads(argv[3]);
  if (!strcmp(shape, "half_in_kernel")) seconds /= 2, spin(), seconds *= 2, reads_noise();
  return 0;
}
