/* A process's usage, from /proc and the C library. */
#define _GNU_SOURCE
#include "tests/lifetime/usage.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
size_t __sanitizer_get_current_allocated_bytes(void);
#endif

static void *opened(void *handle) {
  if (!handle) {
    perror("/proc/self");
    exit(EXIT_FAILURE);
  }
  return handle;
}

usage usage_now(void) {
  struct mallinfo2 heap = mallinfo2();
  usage now = {.heap_bytes = (int64_t)(heap.uordblks + heap.hblkhd)};
  DIR *descriptors = opened(opendir("/proc/self/fd"));
  while (readdir(descriptors))
    now.handles++;
  closedir(descriptors);
  char line[1024];
  FILE *maps = opened(fopen("/proc/self/smaps", "r"));
  while (fgets(line, sizeof line, maps)) {
    if (strncmp(line, "Rss:", 4) == 0)
      now.memory_bytes += 1024 * strtoll(line + 4, NULL, 10);
    now.code_regions += strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " ex ");
  }
  (void)fclose(maps);
#ifdef __SANITIZE_ADDRESS__
  /* The sanitizer has its own heap, and keeps freed blocks resident to catch their use. */
  now.memory_bytes = now.heap_bytes = (int64_t)__sanitizer_get_current_allocated_bytes();
#endif
  return now;
}
