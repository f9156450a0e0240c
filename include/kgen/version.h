/* Which kgen this is. A program built against one release runs with every later one that has the
 * same major version. */
#ifndef KGEN_VERSION_H
#define KGEN_VERSION_H

#include "kgen/status.h"

/* Of these headers. */
#define KGEN_VERSION_MAJOR 0
#define KGEN_VERSION_MINOR 1
#define KGEN_VERSION_PATCH 0

#ifdef __cplusplus
extern "C" {
#endif

/* Of the library that is loaded, as in "0.1.0". */
KGEN_API const char *kgen_version(void);

#ifdef __cplusplus
}
#endif
#endif
