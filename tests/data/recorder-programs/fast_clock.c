/* Preloaded, it makes time pass 10,000 times as fast for the recorder's sampler, and for no other process.
 * cc -shared -fPIC fast_clock.c -o fast_clock.so */
#define _GNU_SOURCE
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
static long speed(void) {
  char name[16] = "";
  prctl(PR_GET_NAME, name);
  return strcmp(name, "sextant-sample") ? 1 : 10000;
}
static struct timespec of_ns(long ns) { return (struct timespec){ns / 1000000000, ns % 1000000000}; }
int clock_gettime(clockid_t clock, struct timespec *time) {
  static long origin;
  int status = syscall(SYS_clock_gettime, clock, time);
  if (clock != CLOCK_MONOTONIC || speed() == 1) return status;
  long ns = time->tv_sec * 1000000000 + time->tv_nsec;
  if (!origin) origin = ns;
  *time = of_ns(origin + (ns - origin) * speed());
  return status;
}
int poll(struct pollfd *wanted, nfds_t count, int ms) {
  struct timespec timeout = of_ns(ms * 1000000L / speed());
  return ppoll(wanted, count, ms < 0 ? 0 : &timeout, 0);
}
