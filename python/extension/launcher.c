/* Working out a loaded program's shapes, and launching it over views or addresses. */
#include "python/extension/core.h"

typedef struct launcher {
  PyObject head;
  kgen_program *program; /* The subclass keeps it alive. */
  const kgen_signature *signature;
} launcher;

/* What one call hands to the library. */
typedef struct call {
  kgen_program *program;
  size_t argument_count, result_count, count;
  kgen_tensor *arguments, *results; /* The results follow the arguments. */
  int64_t *dims, *addresses;
} call;

static bool read_address(PyObject *number, void **address) {
  *address = PyLong_AsVoidPtr(number);
  return *address || !PyErr_Occurred();
}

/* `dims` may be None, where all are unknown. Whatever the outcome, end_call must follow. */
static bool begin_call(PyObject *self, PyObject *dims, call *c) {
  const launcher *l = (launcher *)self;
  *c = (call){l->program};
  if (!l->program) {
    PyErr_SetString(PyExc_TypeError, "the launcher has no program");
    return false;
  }
  size_t dim_count = l->signature->dim_count;
  c->argument_count = l->signature->argument_count;
  c->result_count = l->signature->result_count;
  c->count = c->argument_count + c->result_count;
  c->arguments =
      PyMem_Calloc(1, c->count * sizeof *c->arguments + (c->count + dim_count) * sizeof(int64_t));
  if (!c->arguments) {
    PyErr_NoMemory();
    return false;
  }
  c->results = c->arguments + c->argument_count;
  c->dims = (int64_t *)(c->results + c->result_count);
  c->addresses = c->dims + dim_count;
  for (size_t i = 0; i < dim_count; i++)
    c->dims[i] = KGEN_UNKNOWN;
  return dims == Py_None || kg_py_read_integers(dims, "dimensions", c->dims, (Py_ssize_t)dim_count);
}

static PyObject *end_call(const call *c, PyObject *result) {
  PyMem_Free(c->arguments);
  return result;
}

/* The list is the caller's alone, so it holds the views while the GIL is away. */
static bool read_views(PyObject *list, size_t count, const call *c) {
  for (size_t i = 0; i < count; i++) {
    PyObject *item = PyList_GetItem(list, (Py_ssize_t)i);
    if (!item)
      return false;
    if (Py_TYPE(item) != kg_py_view_type) {
      PyErr_Format(PyExc_TypeError, "%R is not a view", item);
      return false;
    }
    c->arguments[i] = ((kg_py_view *)item)->tensor;
  }
  return true;
}

static bool set_shapes(const call *c, size_t *workspace_bytes) {
  return kg_py_check(
      kgen_program_shapes(c->program, c->dims, c->arguments, c->results, workspace_bytes));
}

static PyObject *result_shapes(const call *c) {
  PyObject *shapes = PyTuple_New((Py_ssize_t)c->result_count);
  for (size_t i = 0; shapes && i < c->result_count; i++) {
    PyObject *shape = kg_py_tuple_of(c->results[i].shape, c->results[i].rank);
    if (!shape || PyTuple_SetItem(shapes, (Py_ssize_t)i, shape) < 0)
      Py_CLEAR(shapes);
  }
  return shapes;
}

static PyObject *launch_call(const call *c, PyObject *stream, kgen_launch_options *options) {
  void *handle = NULL;
  if (!read_address(stream, &handle))
    return NULL;
  options->dims = c->dims;
  PyThreadState *state = kg_py_leave();
  kgen_status status = kgen_launch(c->program, handle, c->arguments, c->argument_count, c->results,
                                   c->result_count, options);
  kg_py_return(state);
  return kg_py_check(status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *infer(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
  if (!kg_py_check_count(count, 2))
    return NULL;
  call c;
  bool ok =
      begin_call(self, arguments[1], &c) && read_views(arguments[0], c.argument_count, &c) &&
      kg_py_check(kgen_program_infer_dims(c.program, c.arguments, c.argument_count, c.dims)) &&
      set_shapes(&c, NULL);
  return end_call(&c, ok ? result_shapes(&c) : NULL);
}

static PyObject *shapes(PyObject *self, PyObject *dims) {
  call c;
  size_t workspace_bytes = 0;
  bool ok = begin_call(self, dims, &c) && set_shapes(&c, &workspace_bytes);
  return end_call(
      &c, ok ? Py_BuildValue("NK", result_shapes(&c), (unsigned long long)workspace_bytes) : NULL);
}

static PyObject *run(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
  if (!kg_py_check_count(count, 3))
    return NULL;
  call c;
  kgen_launch_options options = {sizeof options};
  bool ok = begin_call(self, arguments[1], &c) && read_views(arguments[0], c.count, &c);
  return end_call(&c, ok ? launch_call(&c, arguments[2], &options) : NULL);
}

static PyObject *run_addresses(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
  kgen_launch_options options = {sizeof options};
  if (!kg_py_check_count(count, 5) || !read_address(arguments[3], &options.workspace))
    return NULL;
  options.workspace_bytes = PyLong_AsSize_t(arguments[4]);
  if (PyErr_Occurred())
    return NULL;
  call c;
  bool ok = begin_call(self, arguments[1], &c) && set_shapes(&c, NULL) &&
            kg_py_read_integers(arguments[0], "addresses", c.addresses, (Py_ssize_t)c.count);
  for (size_t i = 0; ok && i < c.count; i++)
    c.arguments[i].data = (void *)(uintptr_t)c.addresses[i];
  return end_call(&c, ok ? launch_call(&c, arguments[2], &options) : NULL);
}

static int initialise(PyObject *self, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
  launcher *l = (launcher *)self;
  unsigned long long address = 0;
  if (!PyArg_ParseTuple(arguments, "K", &address))
    return -1;
  l->program = (kgen_program *)(uintptr_t)address;
  l->signature = kgen_program_signature(l->program);
  return 0;
}

static PyMethodDef methods[] = {KG_PY_FAST("infer", infer),
                                {"shapes", shapes, METH_O, NULL},
                                KG_PY_FAST("run", run),
                                KG_PY_FAST("run_addresses", run_addresses),
                                {NULL}};
static PyType_Slot slots[] = {{Py_tp_init, (void *)initialise}, {Py_tp_methods, methods}, {0}};
PyType_Spec kg_py_launcher_spec = {"kgen._core.Launcher", sizeof(launcher), 0,
                                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
