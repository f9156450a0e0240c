/* Checks on what callers hand to the public functions. */
#ifndef KG_BASE_API_H
#define KG_BASE_API_H

#include "base/status.h"

#include <stddef.h>

#define KG_REQUIRE(pointer)                                                                        \
  do {                                                                                             \
    if (!(pointer))                                                                                \
      return kg_fail(KGEN_ERROR_INVALID, "%s: `%s` is null", __func__, #pointer);                  \
  } while (0)

/* Checks the place for a new handle, and leaves it null until there is one. */
#define KG_REQUIRE_OUTPUT(handle)                                                                  \
  do {                                                                                             \
    KG_REQUIRE(handle);                                                                            \
    *(handle) = NULL;                                                                              \
  } while (0)

/* Reads a struct that starts with its `struct_size`, as a caller built against any version gave it.
 * Fields that it lacks, or all when it is null, are zero; one that we lack must be zero. */
kgen_status kg_read_options(const void *given, void *options, size_t size);

/* Fills a struct that starts with its `struct_size`, as far as both versions of it go. That size is
 * then the bytes that were filled. */
kgen_status kg_write_answer(void *given, const void *answer, size_t size);

#endif
