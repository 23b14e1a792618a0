/* A stand-in for libnvidia-ml.so.1 with two devices, laid out as the NVML API reference says.
 * $STAND_IN is a list of words: hang_at_start, hang_later, crash, no_driver, denied, mig, old (no _v2 calls).
 * The pid in the file "gpu-user" holds 3 GiB on device 0, and pid 1 holds 1 GiB on each.
 * It writes its own pid to "gpu-probe".
 * cc -shared -fPIC nvml.c -o libnvidia-ml.so.1 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
typedef unsigned long long bytes;
typedef struct { unsigned gpu, memory; } use_t;
typedef struct { bytes total, free, used; } memory_t;
typedef struct { unsigned version; bytes total, reserved, free, used; } memory_v2_t;
typedef struct { unsigned pid; bytes used; } process_t;
typedef struct { unsigned pid; bytes used; unsigned gpu_instance, compute_instance; } process_v2_t;
enum { not_supported = 3, no_permission = 4, no_driver = 9, not_found = 13, wrong_version = 25 };
static const bytes gib = 1ULL << 30;
static int devices[] = {0, 1};
static int is(const char *word) { return strstr(getenv("STAND_IN"), word) != 0; }
static unsigned user(int device) {
  unsigned pid = device;
  FILE *file = device ? 0 : fopen("gpu-user", "r");
  if (file) { if (fscanf(file, "%u", &pid) != 1) pid = 0; fclose(file); }
  return pid;
}
int nvmlInit_v2(void) {
  FILE *file = fopen("gpu-probe", "w");
  if (file) { fprintf(file, "%d", getpid()); fclose(file); }
  puts("a library may print");
  fflush(stdout);
  while (is("hang_at_start")) pause();
  return is("no_driver") ? no_driver : is("denied") ? no_permission : 0;
}
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, int **device) { *device = devices + index; return 0; }
int nvmlDeviceGetUUID(int *device, char *text, unsigned size) { snprintf(text, size, "GPU-%d234abcd", *device); return 0; }
int nvmlDeviceGetName(int *device, char *text, unsigned size) { snprintf(text, size, "Stand-in"); return 0; }
int nvmlDeviceGetMigMode(int *device, unsigned *mode, unsigned *pending) {
  *mode = *pending = is("mig");
  return is("mig") ? 0 : not_supported;
}
int nvmlDeviceGetUtilizationRates(int *device, use_t *use) {
  static int calls;
  if (++calls > 4 && is("crash")) raise(SIGKILL);
  while (calls > 4 && is("hang_later")) pause();
  *use = (use_t){*device ? 0 : 87, 12};
  return is("mig") ? not_supported : 0;
}
int nvmlDeviceGetMemoryInfo(int *device, memory_t *memory) { *memory = (memory_t){40 * gib, 35 * gib, 5 * gib}; return 0; }
int nvmlDeviceGetMemoryInfo_v2(int *device, memory_v2_t *memory) {
  if (is("old")) return not_found;
  if (memory->version != (sizeof *memory | 2 << 24)) return wrong_version;
  *memory = (memory_v2_t){memory->version, 40 * gib, gib, 35 * gib, 4 * gib};
  return 0;
}
int nvmlDeviceGetPowerUsage(int *device, unsigned *milliwatts) { *milliwatts = *device ? 60000 : 250000; return 0; }
int nvmlDeviceGetTotalEnergyConsumption(int *device, bytes *millijoules) {
  static bytes since_boot[] = {1ULL << 40, 1ULL << 40};
  *millijoules = since_boot[*device] += 1000;
  return 0;
}
int nvmlDeviceGetComputeRunningProcesses(int *device, unsigned *count, process_t *processes) {
  processes[0] = (process_t){1, gib};
  processes[1] = (process_t){user(*device), 3 * gib};
  *count = *device ? 1 : 2;
  return 0;
}
int nvmlDeviceGetComputeRunningProcesses_v2(int *device, unsigned *count, process_v2_t *processes) {
  processes[0] = (process_v2_t){1, gib, -1, -1};
  processes[1] = (process_v2_t){user(*device), 3 * gib, -1, -1};
  *count = *device ? 1 : 2;
  return is("old") ? not_found : 0;
}
