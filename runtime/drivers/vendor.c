/* Finding a vendor's library and its functions. */
#include "runtime/drivers/vendor.h"

#include "base/cpu.h"

#include <stdio.h>
#include <string.h>

static bool is_for_this_system(const char *name) {
  return (strstr(name, ".dll") != NULL) == (KG_SYSTEM_SUFFIX[0] != '\0');
}

kgen_status kg_vendor_open(const char *const *names, const char *missing, kg_library **library) {
  /* A second copy beside the host's would know none of the host's streams or memory. */
  for (const char *const *name = names; *name; name++)
    if (is_for_this_system(*name) && kg_library_is_loaded(*name))
      return kg_library_open(*name, library);
  char first_cause[256] = {0};
  for (; *names; names++) {
    if (!is_for_this_system(*names))
      continue;
    if (kg_library_open(*names, library) == KGEN_OK)
      return KGEN_OK;
    if (!first_cause[0])
      (void)snprintf(first_cause, sizeof first_cause, "%s", kgen_error_message());
  }
  return kg_fail(KGEN_ERROR_UNAVAILABLE, "%s (%s)", missing, first_cause);
}

kgen_status kg_vendor_bind(kg_library *library, const kg_symbol *symbols, size_t count) {
  for (const kg_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
    kg_entry_point function = kg_library_find(library, symbol->name);
    if (!function)
      return kg_fail(KGEN_ERROR_UNAVAILABLE, "the driver is too old: it lacks %s", symbol->name);
    memcpy(symbol->pointer, (const void *)&function, sizeof function);
  }
  return KGEN_OK;
}
