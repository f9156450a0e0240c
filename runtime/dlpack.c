/* Converting between DLPack's tensors and kgen's. */
#include "kgen/dlpack.h"

#include "base/api.h"
#include "base/dtype.h"
#include "base/memory.h"
#include "runtime/device.h"
#include "runtime/shapes.h"

enum { DLPACK_BOOL = 6, DLPACK_MAJOR = 1, DLPACK_READ_ONLY = 1 << 0 };

#ifndef DLPACK_MAJOR_VERSION
struct DLManagedTensorVersioned {
  struct {
    uint32_t major, minor;
  } version;
  void *manager_ctx;
  void (*deleter)(struct DLManagedTensorVersioned *self);
  uint64_t flags;
  DLTensor dl_tensor;
};
#endif

/* One allocation, which is the `manager_ctx` of whichever form was asked for. */
typedef struct exported {
  DLManagedTensor plain;
  struct DLManagedTensorVersioned versioned;
  kgen_buffer *owner;
  int64_t shape[KGEN_MAX_RANK], strides[KGEN_MAX_RANK];
} exported;

static DLDataType to_dlpack_type(kgen_dtype dtype) {
  DLDataType type = {kDLUInt, (uint8_t)(8 * kgen_dtype_size(dtype)), 1};
  if (dtype == KGEN_I1)
    type.code = DLPACK_BOOL;
  else if (kg_is_float(dtype))
    type.code = dtype == KGEN_BF16 ? kDLBfloat : kDLFloat;
  else if (kg_is_signed(dtype))
    type.code = kDLInt;
  return type;
}

static kgen_status from_dlpack_type(DLDataType given, kgen_dtype *dtype) {
  for (int i = 0; i < KG_DTYPE_COUNT; i++) {
    *dtype = (kgen_dtype)i;
    DLDataType type = to_dlpack_type(*dtype);
    if (given.code == type.code && given.bits == type.bits && given.lanes == 1)
      return KGEN_OK;
  }
  return kg_fail(KGEN_ERROR_UNSUPPORTED,
                 "kgen lacks DLPack's type of code %d, %d bits and %d lanes", given.code,
                 given.bits, given.lanes);
}

static kgen_status check_convertible(const kgen_device *device, int rank) {
  if (!device->driver->dlpack_device)
    return kg_fail(KGEN_ERROR_UNSUPPORTED, "DLPack cannot describe the memory of %s",
                   device->hardware->name);
  if (rank < 0 || rank > KGEN_MAX_RANK)
    return kg_fail(KGEN_ERROR_LIMIT, "a tensor has rank %d; the limit is %d", rank, KGEN_MAX_RANK);
  return KGEN_OK;
}

static bool is_on(const kgen_device *device, DLDevice place) {
  /* A GPU's pinned memory is also the host's. */
  if (device->driver->is_host)
    return place.device_type == kDLCPU || place.device_type == kDLCUDAHost ||
           place.device_type == kDLROCMHost;
  return (int)place.device_type == device->driver->dlpack_device &&
         place.device_id == device->hardware->index;
}

kgen_status kgen_tensor_from_dlpack(const kgen_device *device, const DLTensor *from,
                                    kgen_tensor *to) {
  KG_REQUIRE(device);
  KG_REQUIRE(from);
  KG_REQUIRE(to);
  KG_RETURN_IF_FAILED(check_convertible(device, from->ndim));
  if (from->ndim)
    KG_REQUIRE(from->shape);
  if (!is_on(device, from->device))
    return kg_fail(KGEN_ERROR_INVALID, "the tensor is on DLPack's device %d:%d, which is not %s",
                   (int)from->device.device_type, from->device.device_id, device->hardware->name);
  *to = (kgen_tensor){.data = from->data ? (char *)from->data + from->byte_offset : NULL,
                      .rank = from->ndim,
                      .strides = from->strides};
  for (int axis = 0; axis < from->ndim; axis++)
    to->shape[axis] = from->shape[axis];
  return from_dlpack_type(from->dtype, &to->dtype);
}

kgen_status kgen_tensor_from_dlpack_versioned(const kgen_device *device,
                                              const struct DLManagedTensorVersioned *from,
                                              int is_result, kgen_tensor *to) {
  KG_REQUIRE(from);
  if (from->version.major != DLPACK_MAJOR)
    return kg_fail(KGEN_ERROR_UNSUPPORTED, "the tensor is of DLPack %u, and kgen reads DLPack %d",
                   (unsigned)from->version.major, DLPACK_MAJOR);
  if (is_result && from->flags & DLPACK_READ_ONLY)
    return kg_fail(KGEN_ERROR_INVALID, "the tensor is read-only, so it cannot be a result");
  return kgen_tensor_from_dlpack(device, &from->dl_tensor, to);
}

kgen_status kgen_tensor_to_dlpack(const kgen_device *device, const kgen_tensor *from,
                                  DLTensor *to) {
  KG_REQUIRE(device);
  KG_REQUIRE(from);
  KG_REQUIRE(to);
  KG_RETURN_IF_FAILED(check_convertible(device, from->rank));
  if (!kgen_dtype_size(from->dtype))
    return kg_fail(KGEN_ERROR_INVALID, "%d is not an element type", (int)from->dtype);
  *to = (DLTensor){
      .data = from->data,
      .device = {(DLDeviceType)device->driver->dlpack_device, device->hardware->index},
      .ndim = from->rank,
      .dtype = to_dlpack_type(from->dtype),
      .shape = (int64_t *)from->shape,
      .strides = (int64_t *)from->strides,
  };
  return KGEN_OK;
}

static void delete_exported(exported *e) {
  kgen_buffer_release(e->owner);
  kg_free(e);
}

static void delete_plain(DLManagedTensor *self) { delete_exported(self->manager_ctx); }

static void delete_versioned(struct DLManagedTensorVersioned *self) {
  delete_exported(self->manager_ctx);
}

static kgen_status export_tensor(const kgen_device *device, const kgen_tensor *from,
                                 kgen_buffer *owner, exported **made) {
  DLTensor view = {0};
  KG_RETURN_IF_FAILED(kgen_tensor_to_dlpack(device, from, &view));
  exported *e = *made = kg_malloc(sizeof *e);
  if (!e)
    return KGEN_ERROR_OUT_OF_MEMORY;
  view.shape = e->shape;
  view.strides = e->strides;
  *e =
      (exported){{view, e, delete_plain}, {{DLPACK_MAJOR, 0}, e, delete_versioned, 0, view}, owner};
  int64_t dense = 1;
  for (int axis = KGEN_MAX_RANK - 1; axis >= 0; axis--) {
    if (axis >= from->rank)
      continue;
    e->shape[axis] = from->shape[axis];
    e->strides[axis] = from->strides ? from->strides[axis] : dense;
    dense = kg_size_multiply(dense, from->shape[axis] > 0 ? from->shape[axis] : 1);
  }
  return KGEN_OK;
}

kgen_status kgen_tensor_export_dlpack(const kgen_device *device, const kgen_tensor *from,
                                      kgen_buffer *owner, DLManagedTensor **to) {
  KG_REQUIRE_OUTPUT(to);
  exported *made = NULL;
  KG_RETURN_IF_FAILED(export_tensor(device, from, owner, &made));
  *to = &made->plain;
  return KGEN_OK;
}

kgen_status kgen_tensor_export_dlpack_versioned(const kgen_device *device, const kgen_tensor *from,
                                                kgen_buffer *owner,
                                                struct DLManagedTensorVersioned **to) {
  KG_REQUIRE_OUTPUT(to);
  exported *made = NULL;
  KG_RETURN_IF_FAILED(export_tensor(device, from, owner, &made));
  *to = &made->versioned;
  return KGEN_OK;
}
