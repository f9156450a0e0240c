/* The table of targets, as the public API shows it. */
#include "kgen/support.h"

#include "base/os.h"
#include "codegen/targets/target.h"

#include <string.h>

enum { MOST_TARGETS = 256 }; /* Far more than there are; a test lists them all. */

static kgen_target_info describe(const kg_target *target) {
  switch (target->isa) {
  case KG_ISA_PTX: return (kgen_target_info){target->name, "cuda", "ptx", target->warp};
  case KG_ISA_AMDGPU: return (kgen_target_info){target->name, "hip", "hsaco", target->warp};
  case KG_ISA_SPIRV: return (kgen_target_info){target->name, "xpu", "spirv", target->warp};
  default: return (kgen_target_info){target->name, "cpu", "", target->warp};
  }
}

size_t kgen_target_count(void) {
  size_t count = 0;
  while (kg_target_at((int)count))
    count++;
  return count;
}

const kgen_target_info *kgen_target_at(size_t index) {
  static kg_mutex lock;
  static kgen_target_info infos[MOST_TARGETS];
  if (index >= MOST_TARGETS || !kg_target_at((int)index))
    return NULL;
  kg_lock(&lock);
  if (!infos[index].name)
    infos[index] = describe(kg_target_at((int)index));
  kg_unlock(&lock);
  return &infos[index];
}

const kgen_target_info *kgen_target_find(const char *name) {
  kg_target found;
  if (kg_target_find(name ? name : "", &found) != KGEN_OK)
    return NULL;
  int index = 0;
  while (strcmp(kg_target_at(index)->name, found.name) != 0)
    index++;
  return kgen_target_at((size_t)index);
}
