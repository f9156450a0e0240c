/* Finding the file that holds an address, on Windows. */
#include "base/caller.h"
#include "base/win32.h"

#include <string.h>

const char *kg_describe_caller(kg_arena *arena, const void *caller) {
  DWORD how = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
  HMODULE module = NULL;
  kg_wide wide;
  char path[KG_PATH_BYTES];
  if (!caller || !GetModuleHandleExW(how, caller, &module) ||
      GetModuleFileNameW(module, wide.text, KG_PATH_UNITS) - 1 >= KG_PATH_UNITS - 1 ||
      !kg_narrow(wide.text, path, sizeof path))
    return "";
  const char *slash = strrchr(path, '\\');
  return kg_format(arena, "%s+0x%llx", slash ? slash + 1 : path,
                   (unsigned long long)((uintptr_t)caller - 1 - (uintptr_t)module));
}
