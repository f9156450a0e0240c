/* Reading options structs of other versions than ours. */
#include "base/api.h"

#include <string.h>

enum { LARGEST_OPTIONS = 4096 };

kgen_status kg_read_options(const void *given, void *options, size_t size) {
  memset(options, 0, size);
  if (!given)
    return KGEN_OK;
  size_t given_size = *(const size_t *)given;
  if (given_size < sizeof given_size || given_size > LARGEST_OPTIONS)
    return kg_fail(KGEN_ERROR_INVALID, "the options' struct_size is %zu; set it to their sizeof",
                   given_size);
  for (size_t i = size; i < given_size; i++)
    if (((const char *)given)[i])
      return kg_fail(KGEN_ERROR_UNSUPPORTED, "an option is newer than this version of kgen");
  memcpy(options, given, given_size < size ? given_size : size);
  return KGEN_OK;
}

kgen_status kg_write_answer(void *given, const void *answer, size_t size) {
  size_t room = *(const size_t *)given;
  if (room < sizeof room || room > LARGEST_OPTIONS)
    return kg_fail(KGEN_ERROR_INVALID, "the answer's struct_size is %zu; set it to its sizeof",
                   room);
  size = room < size ? room : size;
  memcpy(given, answer, size);
  *(size_t *)given = size;
  return KGEN_OK;
}
