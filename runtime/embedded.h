/* The programs that a device keeps for code that `--emit c` wrote. */
#ifndef KG_RUNTIME_EMBEDDED_H
#define KG_RUNTIME_EMBEDDED_H

#include "base/os.h"
#include "kgen/device.h"

/* Zeroed means empty. The list only grows, so it is read without the lock. */
typedef struct kg_embedded {
  kg_mutex loading;
  _Atomic(struct kg_embedded_program *) programs;
} kg_embedded;

/* For a device whose last reference has gone. False if something else still holds one of the
 * programs, which then keeps the device alive as any other does. */
bool kg_embedded_unload(kgen_device *device);

#endif
