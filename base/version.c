/* The library's version, as text. */
#include "kgen/version.h"

#define QUOTED(token) #token
#define TEXT(macro) QUOTED(macro)

const char *kgen_version(void) {
  return TEXT(KGEN_VERSION_MAJOR) "." TEXT(KGEN_VERSION_MINOR) "." TEXT(KGEN_VERSION_PATCH);
}
