/* Launching a bundle that the device loads at its first use, and keeps. */
#include "runtime/embedded.h"

#include "base/api.h"
#include "base/memory.h"
#include "runtime/frame.h"

#include <string.h>

/* A bundle is known by the checksum that ends it, since its address may be another's once its
 * library is unloaded. The program's reference to the device is not counted while it is listed. */
typedef struct kg_embedded_program {
  struct kg_embedded_program *next;
  uint64_t checksum;
  size_t size;
  kgen_program *program;
} entry;

static kgen_program *find(kgen_device *device, const entry *wanted) {
  for (const entry *e = device->embedded.programs; e; e = e->next)
    if (e->checksum == wanted->checksum && e->size == wanted->size)
      return e->program;
  return NULL;
}

static kgen_status add(kgen_device *device, const void *bundle, entry *wanted) {
  entry *added = kg_malloc(sizeof *added);
  kgen_status status = added ? kgen_program_load(device, bundle, wanted->size, &wanted->program)
                             : KGEN_ERROR_OUT_OF_MEMORY;
  if (status != KGEN_OK) {
    kg_free(added);
    return status;
  }
  device->references--;
  *added = *wanted;
  added->next = device->embedded.programs;
  device->embedded.programs = added;
  return KGEN_OK;
}

static kgen_status load_once(kgen_device *device, const void *bundle, entry *wanted) {
  wanted->program = find(device, wanted);
  if (wanted->program)
    return KGEN_OK;
  kg_lock(&device->embedded.loading);
  wanted->program = find(device, wanted);
  kgen_status status = wanted->program ? KGEN_OK : add(device, bundle, wanted);
  kg_unlock(&device->embedded.loading);
  return status;
}

bool kg_embedded_unload(kgen_device *device) {
  device->references = 1;
  for (entry *e = atomic_exchange(&device->embedded.programs, NULL), *next = NULL; e; e = next) {
    next = e->next;
    kg_device_retain(device);
    kgen_program_release(e->program);
    kg_free(e);
  }
  return --device->references == 0;
}

static kgen_status fill_in(kgen_program *program, const int64_t *dims, kgen_tensor *tensors) {
  kg_frame *frame = NULL;
  KG_RETURN_IF_FAILED(kg_frame_acquire(program, &frame));
  kgen_status status = kg_frame_set_dims(frame, dims);
  for (int i = 0; status == KGEN_OK && i < frame->operand_count; i++)
    kg_set_shape(&tensors[i], kg_declared_tensor(program->bundle, i), frame->sizes);
  kg_frame_retire(frame);
  return status;
}

kgen_status kgen_launch_embedded(kgen_device *device, kgen_stream *stream, const void *bundle,
                                 size_t size, const int64_t *dims, kgen_tensor *tensors) {
  KG_REQUIRE(device);
  KG_REQUIRE(tensors);
  if (!kgen_is_bundle(bundle, size))
    return kg_fail(KGEN_ERROR_INVALID, "this is not a kgen bundle");
  entry wanted = {.size = size};
  memcpy(&wanted.checksum, (const char *)bundle + size - sizeof wanted.checksum,
         sizeof wanted.checksum);
  KG_RETURN_IF_FAILED(load_once(device, bundle, &wanted));
  const kgen_signature *signature = &wanted.program->signature;
  if (signature->dim_count)
    KG_REQUIRE(dims);
  KG_RETURN_IF_FAILED(fill_in(wanted.program, dims, tensors));
  return kgen_launch(wanted.program, stream, tensors, signature->argument_count,
                     tensors + signature->argument_count, signature->result_count,
                     &(kgen_launch_options){sizeof(kgen_launch_options), dims});
}
