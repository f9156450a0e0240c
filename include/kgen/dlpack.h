/* Tensors to and from DLPack, without copies. Only this header needs DLPack's, so kgen.h leaves it
 * out. An i1 is DLPack's 8-bit boolean, type code 6, even where its header has no name for that. */
#ifndef KGEN_DLPACK_H
#define KGEN_DLPACK_H

#include "kgen/buffer.h"
#include "kgen/program.h"

/* A framework's own copy of the header serves too, if it is included first. */
#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif

/* From DLPack 1.0. kgen reads and makes it whichever header it was built with. */
struct DLManagedTensorVersioned;

#ifdef __cplusplus
extern "C" {
#endif

/* The view borrows the memory and the strides. Fails for a tensor on another device or of a type
 * that kgen lacks, and on OpenCL, where DLPack carries a cl_mem and kgen an SVM address. */
KGEN_API kgen_status kgen_tensor_from_dlpack(const kgen_device *device, const DLTensor *from,
                                             kgen_tensor *to);

/* The same, and it also refuses another major version than 1, and for a result, a read-only tensor.
 * It never calls the deleter. */
KGEN_API kgen_status kgen_tensor_from_dlpack_versioned(const kgen_device *device,
                                                       const struct DLManagedTensorVersioned *from,
                                                       int is_result, kgen_tensor *to);

/* The result borrows the memory, the shape and the strides. */
KGEN_API kgen_status kgen_tensor_to_dlpack(const kgen_device *device, const kgen_tensor *from,
                                           DLTensor *to);

/* A tensor for a consumer to keep, with its own copy of the shape and with strides. On success its
 * deleter releases `owner`, which is the buffer that `from` lies in, or null. Work that writes the
 * tensor must be done, or awaited by the consumer's stream, before the consumer reads it. */
KGEN_API kgen_status kgen_tensor_export_dlpack(const kgen_device *device, const kgen_tensor *from,
                                               kgen_buffer *owner, DLManagedTensor **to);
KGEN_API kgen_status kgen_tensor_export_dlpack_versioned(const kgen_device *device,
                                                         const kgen_tensor *from,
                                                         kgen_buffer *owner,
                                                         struct DLManagedTensorVersioned **to);

#ifdef __cplusplus
}
#endif
#endif
