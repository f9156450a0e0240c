/* A lock that the child of a fork can take even if a thread of its parent held it. */
#ifndef KG_BASE_LASTING_H
#define KG_BASE_LASTING_H

#include "base/os.h"

typedef struct kg_lasting_lock {
  atomic_uint generation; /* Of the process that last used it; doubled, and odd during a reset. */
  kg_mutex mutex;
} kg_lasting_lock;

/* False if it was taken from such a thread, so that what it guards may be half changed. */
bool kg_lock_lasting(kg_lasting_lock *lock);

#endif
