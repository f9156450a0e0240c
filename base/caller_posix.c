/* Finding the file that holds an address, on POSIX. */
#define _GNU_SOURCE
#include "base/caller.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

const char *kg_describe_caller(kg_arena *arena, const void *caller) {
  Dl_info about;
  struct link_map *map = NULL;
  if (!caller || !dladdr1(caller, &about, (void **)&map, RTLD_DL_LINKMAP) || !about.dli_fname)
    return "";
  const char *slash = strrchr(about.dli_fname, '/');
  return kg_format(arena, "%s+0x%llx", slash ? slash + 1 : about.dli_fname,
                   (unsigned long long)((uintptr_t)caller - 1 - map->l_addr));
}
