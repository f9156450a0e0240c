/* Views from DLPack's capsules and its table of C functions, and capsules from views. */
#include "python/extension/core.h"

#include <stdlib.h>
#include <string.h>

/* DLPack 1's additions, which Debian's header predates. */
enum { BOOL_CODE = 6, MAJOR_VERSION = 1, READ_ONLY_FLAG = 1, COPIED_FLAG = 2 };

typedef struct versioned_tensor {
  uint32_t major, minor;
  void *context;
  void (*deleter)(struct versioned_tensor *self);
  uint64_t flags;
  DLTensor tensor;
} versioned_tensor;

typedef struct exchange_table {
  uint32_t major, minor;
  const struct exchange_table *older;
  void *allocate, *export_owned, *import;
  int (*describe)(void *array, DLTensor *tensor); /* May be null. */
  int (*current_stream)(DLDeviceType type, int32_t index, void **stream);
} exchange_table;

static const char plain_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

static const uint8_t codes[] = {
    [KGEN_I1] = BOOL_CODE, [KGEN_I8] = kDLInt,    [KGEN_I16] = kDLInt,     [KGEN_I32] = kDLInt,
    [KGEN_I64] = kDLInt,   [KGEN_U8] = kDLUInt,   [KGEN_U16] = kDLUInt,    [KGEN_U32] = kDLUInt,
    [KGEN_U64] = kDLUInt,  [KGEN_F16] = kDLFloat, [KGEN_BF16] = kDLBfloat, [KGEN_F32] = kDLFloat,
    [KGEN_F64] = kDLFloat};

static PyObject *view_of(PyObject *owner, const DLTensor *from, bool read_only) {
  DLDataType type = from->dtype;
  int dtype = KGEN_F64;
  while (dtype >= 0 && (codes[dtype] != type.code || 8 * kgen_dtype_size(dtype) != type.bits))
    dtype--;
  if (dtype < 0 || type.lanes != 1)
    return PyErr_Format(PyExc_TypeError,
                        "kgen has no element type of DLPack's code %d, %d bits and %d lanes",
                        type.code, type.bits, type.lanes);
  kg_py_view *view = kg_py_view_new(owner, from->ndim);
  if (!view)
    return NULL;
  view->tensor.data = from->data ? (char *)from->data + from->byte_offset : NULL;
  view->tensor.dtype = (kgen_dtype)dtype;
  view->tensor.strides = from->strides ? view->strides : NULL;
  view->read_only = read_only;
  for (int axis = 0; axis < from->ndim; axis++) {
    view->tensor.shape[axis] = from->shape[axis];
    view->strides[axis] = from->strides ? from->strides[axis] : 0;
  }
  /* A GPU's pinned memory is the host's. */
  DLDeviceType place = from->device.device_type;
  if (place != kDLCPU && place != kDLCUDAHost && place != kDLROCMHost)
    view->place = from->device;
  return &view->head;
}

/* The view keeps the capsule unclaimed, so its producer's destructor ends the loan. */
static PyObject *view_capsule(PyObject *Py_UNUSED(module), PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, plain_name)) {
    const DLManagedTensor *managed = PyCapsule_GetPointer(capsule, plain_name);
    return view_of(capsule, &managed->dl_tensor, false);
  }
  if (!PyCapsule_IsValid(capsule, versioned_name))
    return PyErr_Format(PyExc_TypeError, "its __dlpack__ gave %R, not a fresh capsule", capsule);
  const versioned_tensor *managed = PyCapsule_GetPointer(capsule, versioned_name);
  if (managed->major != MAJOR_VERSION)
    return PyErr_Format(PyExc_TypeError, "it uses DLPack %u, and kgen %d", managed->major,
                        MAJOR_VERSION);
  /* What is written to a copy would be lost. */
  return view_of(capsule, &managed->tensor, managed->flags & (READ_ONLY_FLAG | COPIED_FLAG));
}

/* The table of C functions */

static const exchange_table *find_table(PyObject *capsule) {
  static const char name[] = "dlpack_exchange_api";
  const exchange_table *table =
      PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name) : NULL;
  while (table && table->major != MAJOR_VERSION)
    table = table->older;
  return table && table->describe && table->current_stream ? table : NULL;
}

static const exchange_table *need_table(PyObject *capsule) {
  const exchange_table *table = find_table(capsule);
  if (!table)
    PyErr_Format(PyExc_TypeError, "%R is not a table of DLPack's that kgen can use", capsule);
  return table;
}

static PyObject *can_exchange(PyObject *Py_UNUSED(module), PyObject *capsule) {
  return PyBool_FromLong(find_table(capsule) != NULL);
}

static PyObject *view_exchanged(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                                Py_ssize_t count) {
  const exchange_table *table = kg_py_check_count(count, 2) ? need_table(arguments[0]) : NULL;
  DLTensor tensor;
  if (!table || table->describe(arguments[1], &tensor) != 0)
    return NULL;
  return view_of(arguments[1], &tensor, false);
}

static PyObject *current_stream(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *capsule = NULL;
  int type = 0, index = 0;
  if (!PyArg_ParseTuple(arguments, "O(ii)", &capsule, &type, &index))
    return NULL;
  const exchange_table *table = need_table(capsule);
  void *stream = NULL;
  if (!table || table->current_stream((DLDeviceType)type, index, &stream) != 0)
    return NULL;
  return PyLong_FromVoidPtr(stream);
}

PyMethodDef kg_py_dlpack_functions[] = {{"view_capsule", view_capsule, METH_O, NULL},
                                        {"can_exchange", can_exchange, METH_O, NULL},
                                        KG_PY_FAST("view_exchanged", view_exchanged),
                                        {"current_stream", current_stream, METH_VARARGS, NULL},
                                        {NULL}};

/* Lending a view */

typedef struct loan {
  DLManagedTensor plain;
  versioned_tensor versioned;
  int64_t strides[KGEN_MAX_RANK];
  PyObject *view;
} loan;

/* The borrower may be on any thread, and may outlast the interpreter. */
static void end_loan(loan *lent) {
  if (Py_IsInitialized()) {
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF(lent->view);
    PyGILState_Release(state);
  }
  free(lent);
}

static void end_plain(DLManagedTensor *self) { end_loan(self->manager_ctx); }
static void end_versioned(versioned_tensor *self) { end_loan(self->context); }

/* A borrower renames the capsule, and then ends the loan itself. */
static void end_unclaimed(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, plain_name))
    end_plain(PyCapsule_GetPointer(capsule, plain_name));
  else if (PyCapsule_IsValid(capsule, versioned_name))
    end_versioned(PyCapsule_GetPointer(capsule, versioned_name));
}

PyObject *kg_py_view_export(PyObject *self, PyObject *versioned) {
  kg_py_view *view = (kg_py_view *)self;
  kgen_tensor *from = &view->tensor;
  loan *lent = malloc(sizeof *lent);
  if (!lent)
    return PyErr_NoMemory();
  int64_t dense = 1;
  for (int axis = from->rank - 1; axis >= 0; axis--) {
    lent->strides[axis] = from->strides ? from->strides[axis] : dense;
    dense *= from->shape[axis];
  }
  DLDataType type = {codes[from->dtype], (uint8_t)(8 * kgen_dtype_size(from->dtype)), 1};
  DLTensor tensor = {from->data, view->place, from->rank, type, from->shape, lent->strides};
  lent->plain = (DLManagedTensor){tensor, lent, end_plain};
  lent->versioned = (versioned_tensor){
      MAJOR_VERSION, 0, lent, end_versioned, view->read_only ? READ_ONLY_FLAG : 0, tensor};
  lent->view = Py_NewRef(self);
  PyObject *capsule = versioned == Py_True
                          ? PyCapsule_New(&lent->versioned, versioned_name, end_unclaimed)
                          : PyCapsule_New(&lent->plain, plain_name, end_unclaimed);
  if (!capsule)
    end_loan(lent);
  return capsule;
}
