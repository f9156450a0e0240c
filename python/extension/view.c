/* Views, and making them of the buffer protocol and of plain addresses. */
#include "python/extension/core.h"

#include <string.h>

PyTypeObject *kg_py_view_type;

static bool check_rank(int rank) {
  bool allowed = rank >= 0 && rank <= KGEN_MAX_RANK;
  if (!allowed)
    PyErr_Format(PyExc_ValueError, "its rank is %d, and the limit is %d", rank, KGEN_MAX_RANK);
  return allowed;
}

kg_py_view *kg_py_view_new(PyObject *owner, int rank) {
  if (!check_rank(rank))
    return NULL;
  kg_py_view *view = (kg_py_view *)PyType_GenericAlloc(kg_py_view_type, 0);
  if (view) {
    view->tensor.rank = rank;
    view->place.device_type = kDLCPU;
    view->owner = Py_XNewRef(owner);
  }
  return view;
}

static void view_free(PyObject *self) {
  kg_py_view *view = (kg_py_view *)self;
  PyBuffer_Release(&view->buffer);
  Py_XDECREF(view->owner);
  PyObject_Free(self);
  Py_DECREF(kg_py_view_type);
}

/* The letters of the struct module, whose sizes the buffer gives. */
static bool read_format(const Py_buffer *buffer, kgen_dtype *dtype) {
  static const char *const letters[] = {
      [KGEN_I1] = "?",  [KGEN_I8] = "b",  [KGEN_I16] = "h",  [KGEN_I32] = "il",  [KGEN_I64] = "lqn",
      [KGEN_U8] = "B",  [KGEN_U16] = "H", [KGEN_U32] = "IL", [KGEN_U64] = "LQN", [KGEN_F16] = "e",
      [KGEN_BF16] = "", [KGEN_F32] = "f", [KGEN_F64] = "d"};
  const char *format = buffer->format ? buffer->format : "B";
  const char *letter = format + (*format && strchr("@=<", *format));
  for (int i = KGEN_F64; i >= 0 && letter[0] && !letter[1]; i--) {
    *dtype = (kgen_dtype)i;
    if (strchr(letters[i], *letter) && kgen_dtype_size(*dtype) == (size_t)buffer->itemsize)
      return true;
  }
  PyErr_Format(PyExc_TypeError, "kgen has no element type of the format '%s'", format);
  return false;
}

static bool read_layout(const Py_buffer *buffer, kg_py_view *view) {
  view->tensor.data = buffer->buf;
  view->tensor.strides = buffer->strides ? view->strides : NULL;
  view->read_only = buffer->readonly;
  for (int axis = 0; axis < buffer->ndim; axis++) {
    view->tensor.shape[axis] = buffer->shape[axis];
    if (!buffer->strides)
      continue;
    if (buffer->shape[axis] > 1 && buffer->strides[axis] % buffer->itemsize) {
      PyErr_Format(PyExc_ValueError, "its stride of %zd bytes is no whole number of elements",
                   buffer->strides[axis]);
      return false;
    }
    view->strides[axis] = buffer->strides[axis] / buffer->itemsize;
  }
  return true;
}

static PyObject *view_buffer(PyObject *Py_UNUSED(module), PyObject *source) {
  kg_py_view *view = kg_py_view_new(NULL, 0);
  if (!view)
    return NULL;
  Py_buffer *buffer = &view->buffer;
  if (PyObject_GetBuffer(source, buffer, PyBUF_RECORDS_RO) == 0 && check_rank(buffer->ndim) &&
      read_format(buffer, &view->tensor.dtype) && read_layout(buffer, view)) {
    view->tensor.rank = buffer->ndim;
    return &view->head;
  }
  Py_DECREF(&view->head);
  return NULL;
}

static bool read_dtype(PyObject *number, kgen_dtype *dtype) {
  *dtype = (kgen_dtype)PyLong_AsLong(number);
  if (!kgen_dtype_size(*dtype) && !PyErr_Occurred())
    PyErr_Format(PyExc_ValueError, "%R is not an element type", number);
  return !PyErr_Occurred();
}

static PyObject *view_memory(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *owner = NULL, *dtype = NULL, *shape = NULL;
  unsigned long long address = 0;
  int type = 0, index = 0;
  if (!PyArg_ParseTuple(arguments, "OKOO!(ii)", &owner, &address, &dtype, &PyTuple_Type, &shape,
                        &type, &index))
    return NULL;
  kg_py_view *view = kg_py_view_new(owner, (int)PyTuple_Size(shape));
  if (!view)
    return NULL;
  view->tensor.data = (void *)(uintptr_t)address;
  view->place = (DLDevice){(DLDeviceType)type, index};
  if (read_dtype(dtype, &view->tensor.dtype) &&
      kg_py_read_integers(shape, "sizes", view->tensor.shape, view->tensor.rank))
    return &view->head;
  Py_DECREF(&view->head);
  return NULL;
}

static PyObject *reinterpret(PyObject *self, PyObject *number) {
  kgen_tensor *tensor = &((kg_py_view *)self)->tensor;
  kgen_dtype dtype = KGEN_I1;
  if (!read_dtype(number, &dtype))
    return NULL;
  if (kgen_dtype_size(dtype) != kgen_dtype_size(tensor->dtype))
    return PyErr_Format(PyExc_ValueError, "%s and %s differ in size", kgen_dtype_name(dtype),
                        kgen_dtype_name(tensor->dtype));
  tensor->dtype = dtype;
  return Py_NewRef(self);
}

typedef enum field { ADDRESS, DTYPE, SHAPE, STRIDES, PLACE, READ_ONLY, STANDING } field;

static PyObject *get(PyObject *self, void *which) {
  const kg_py_view *view = (kg_py_view *)self;
  const kgen_tensor *tensor = &view->tensor;
  switch ((field)(uintptr_t)which) {
  case ADDRESS: return PyLong_FromVoidPtr(tensor->data);
  case DTYPE: return PyLong_FromLong(tensor->dtype);
  case SHAPE: return kg_py_tuple_of(tensor->shape, tensor->rank);
  case STRIDES:
    return tensor->strides ? kg_py_tuple_of(view->strides, tensor->rank) : Py_NewRef(Py_None);
  case PLACE: return Py_BuildValue("ii", (int)view->place.device_type, view->place.device_id);
  case READ_ONLY: return PyBool_FromLong(view->read_only);
  default: return PyLong_FromLong(view->place.device_type == kDLCPU ? tensor->rank > 0 : 2);
  }
}

#define FIELD(name, which) {name, get, NULL, NULL, (void *)(which)}
static PyGetSetDef fields[] = {FIELD("address", ADDRESS),   FIELD("dtype", DTYPE),
                               FIELD("shape", SHAPE),       FIELD("strides", STRIDES),
                               FIELD("place", PLACE),       FIELD("read_only", READ_ONLY),
                               FIELD("standing", STANDING), {NULL}};
static PyMethodDef methods[] = {{"reinterpret", reinterpret, METH_O, NULL},
                                {"export", kg_py_view_export, METH_O, NULL},
                                {NULL}};
static PyType_Slot slots[] = {
    {Py_tp_dealloc, (void *)view_free}, {Py_tp_getset, fields}, {Py_tp_methods, methods}, {0}};
PyType_Spec kg_py_view_spec = {"kgen._core.View", sizeof(kg_py_view), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

PyMethodDef kg_py_view_functions[] = {{"view_buffer", view_buffer, METH_O, NULL},
                                      {"view_memory", view_memory, METH_VARARGS, NULL},
                                      {NULL}};
