/* Which code called a function. */
#ifndef KG_BASE_CALLER_H
#define KG_BASE_CALLER_H

#include "base/arena.h"

#ifdef _MSC_VER
#include <intrin.h>
#define KG_CALLER() _ReturnAddress()
#else
#define KG_CALLER() __builtin_return_address(0)
#endif

/* The call that returns to `caller`, as a file's name and the offset that a debugger takes, such as
 * "app+0x12f4". It is "" if no loaded file holds it. Raises when memory runs out. */
const char *kg_describe_caller(kg_arena *arena, const void *caller);

#endif
