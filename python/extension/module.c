/* The module kgen._core: the part of a call that is too slow in Python. */
#include "python/extension/core.h"

bool kg_py_check(kgen_status status) {
  if (status == KGEN_OK)
    return true;
  /* Running Python may call kgen again, so the message is copied first. */
  PyObject *message = PyBytes_FromString(kgen_error_message());
  PyObject *errors = message ? PyImport_ImportModule("kgen.errors") : NULL;
  PyObject *error =
      errors ? PyObject_CallMethod(errors, "from_status", "iO", (int)status, message) : NULL;
  if (error)
    PyErr_SetObject((PyObject *)Py_TYPE(error), error);
  Py_XDECREF(error);
  Py_XDECREF(errors);
  Py_XDECREF(message);
  return false;
}

bool kg_py_check_count(Py_ssize_t given, Py_ssize_t wanted) {
  if (given != wanted)
    PyErr_Format(PyExc_TypeError, "expected %zd arguments, but got %zd", wanted, given);
  return given == wanted;
}

PyObject *kg_py_tuple_of(const int64_t *values, int count) {
  PyObject *tuple = PyTuple_New(count);
  for (int i = 0; tuple && i < count; i++) {
    PyObject *item = PyLong_FromLongLong(values[i]);
    if (!item || PyTuple_SetItem(tuple, i, item) < 0)
      Py_CLEAR(tuple);
  }
  return tuple;
}

bool kg_py_read_integers(PyObject *sequence, const char *what, int64_t *values, Py_ssize_t count) {
  Py_ssize_t given = PySequence_Size(sequence);
  if (given != count) {
    if (given >= 0)
      PyErr_Format(PyExc_TypeError, "expected %zd %s, but got %zd", count, what, given);
    return false;
  }
  for (Py_ssize_t i = 0; i < count; i++) {
    PyObject *item = PySequence_GetItem(sequence, i);
    if (!item)
      return false;
    values[i] = PyLong_AsLongLong(item);
    Py_DECREF(item);
    if (values[i] == -1 && PyErr_Occurred())
      return false;
  }
  return true;
}

/* The type lasts as long as the process. */
static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
  PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
  return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

PyMODINIT_FUNC PyInit__core(void); /* NOLINT(misc-use-internal-linkage) */

PyMODINIT_FUNC PyInit__core(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "kgen._core", NULL, -1};
  PyObject *module = PyModule_Create(&definition);
  if (!module)
    return NULL;
  kg_py_view_type = add_type(module, &kg_py_view_spec);
  if (!kg_py_view_type || !add_type(module, &kg_py_launcher_spec) ||
      !add_type(module, &kg_py_section_spec) ||
      PyModule_AddIntConstant(module, "OPENMP_FOR", (long)(uintptr_t)kg_py_openmp_for) < 0 ||
      PyModule_AddStringConstant(module, "__version__", KG_PY_VERSION) < 0 ||
      PyModule_AddFunctions(module, kg_py_view_functions) < 0 ||
      PyModule_AddFunctions(module, kg_py_dlpack_functions) < 0 ||
      PyModule_AddFunctions(module, kg_py_fork_functions) < 0)
    Py_CLEAR(module);
  return module;
}
