/* Opening a vendor's library at run time. */
#ifndef KG_RUNTIME_DRIVERS_VENDOR_H
#define KG_RUNTIME_DRIVERS_VENDOR_H

#include "base/os.h"

typedef struct kg_symbol {
  const char *name;
  void *pointer; /* The function pointer to set. */
} kg_symbol;

/* Opens the first of `names` that the process already holds, or else the first that it can find.
 * The list ends with null. `missing` says what to install. The library stays loaded for good, since
 * few survive being unloaded. */
kgen_status kg_vendor_open(const char *const *names, const char *missing, kg_library **library);

kgen_status kg_vendor_bind(kg_library *library, const kg_symbol *symbols, size_t count);

/* For a switch that names a vendor's constants. */
#define KG_NAME_CASE(constant)                                                                     \
  case constant: return #constant

/* Fails to compile unless the vendor's header declares the function with this very type. */
#define KG_CHECK_PROTOTYPE(function, result, parameters)                                           \
  /* NOLINTNEXTLINE(bugprone-macro-parentheses): these are types */                                \
  _Static_assert(_Generic(&function, result(*) parameters: 1, default: 0), #function)

#endif
