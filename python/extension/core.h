/* What the files of the extension kgen._core share. _core.pyi describes it as Python sees it. */
#ifndef KG_PYTHON_CORE_H
#define KG_PYTHON_CORE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "kgen/program.h"

#include <dlpack/dlpack.h>
#include <stdbool.h>

/* A tensor's place and layout, which keeps its memory alive. */
typedef struct kg_py_view {
  PyObject head;
  kgen_tensor tensor;
  int64_t strides[KGEN_MAX_RANK];
  DLDevice place;
  bool read_only;
  PyObject *owner;  /* Null where `buffer` holds the memory, */
  Py_buffer buffer; /* and without an object where `owner` does. */
} kg_py_view;

extern PyTypeObject *kg_py_view_type;
extern PyType_Spec kg_py_view_spec, kg_py_launcher_spec, kg_py_section_spec;
extern PyMethodDef kg_py_view_functions[], kg_py_dlpack_functions[], kg_py_fork_functions[];

/* These return null or false with an exception set. */
kg_py_view *kg_py_view_new(PyObject *owner, int rank);
PyObject *kg_py_tuple_of(const int64_t *values, int count);
bool kg_py_read_integers(PyObject *sequence, const char *what, int64_t *values, Py_ssize_t count);
bool kg_py_check_count(Py_ssize_t given, Py_ssize_t wanted);
/* Raises the calling thread's latest failure in kgen, unless the status is KGEN_OK. */
bool kg_py_check(kgen_status status);

PyObject *kg_py_view_export(PyObject *self, PyObject *versioned);

kgen_parallel_for kg_py_openmp_for;

/* Lets other threads run while this one is in kgen, in a way that a fork can wait for. */
PyThreadState *kg_py_leave(void);
void kg_py_return(PyThreadState *state);

#define KG_PY_FAST(name, function)                                                                 \
  {name, (PyCFunction)(void (*)(void))(function), METH_FASTCALL, NULL}

#endif
