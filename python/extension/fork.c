/* Keeping a fork apart from other threads' work in kgen, whose locks the child would find taken.
 *
 * A fork holds the GIL, so only work that gave the GIL up can overlap it. A fork that is coming
 * waits for that work, and work that starts meanwhile keeps the GIL. The GIL guards the counts. */
#include "python/extension/core.h"

static int threads_inside, forks_coming;
/* A signal handler or a finaliser may enter again, or fork, on a thread that is inside. */
static _Thread_local int depth;
static _Thread_local bool counted;

/* Returns whether the GIL may be released. */
static bool enter(void) {
  if (depth++ == 0) {
    counted = !forks_coming;
    threads_inside += counted;
  }
  return counted;
}

static void finish(void) {
  if (--depth == 0) {
    threads_inside -= counted;
    counted = false;
  }
}

PyThreadState *kg_py_leave(void) { return enter() ? PyEval_SaveThread() : NULL; }

void kg_py_return(PyThreadState *state) {
  if (state)
    PyEval_RestoreThread(state);
  finish();
}

static PyObject *section_enter(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(none)) {
  return PyBool_FromLong(enter());
}

static PyObject *section_exit(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(exception)) {
  finish();
  Py_RETURN_NONE;
}

static PyMethodDef section_methods[] = {{"__enter__", section_enter, METH_NOARGS, NULL},
                                        {"__exit__", section_exit, METH_VARARGS, NULL},
                                        {NULL}};
static PyType_Slot section_slots[] = {{Py_tp_methods, section_methods}, {0}};
PyType_Spec kg_py_section_spec = {"kgen._core.Section", sizeof(PyObject), 0, Py_TPFLAGS_DEFAULT,
                                  section_slots};

static PyObject *announce_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
  forks_coming++;
  Py_RETURN_NONE;
}

static PyObject *others_inside(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
  return PyBool_FromLong(threads_inside > counted);
}

static PyObject *resume_parent(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
  forks_coming -= forks_coming > 0;
  Py_RETURN_NONE;
}

static PyObject *resume_child(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
  forks_coming = 0;
  threads_inside = counted;
  Py_RETURN_NONE;
}

PyMethodDef kg_py_fork_functions[] = {{"announce_fork", announce_fork, METH_NOARGS, NULL},
                                      {"others_inside", others_inside, METH_NOARGS, NULL},
                                      {"resume_parent", resume_parent, METH_NOARGS, NULL},
                                      {"resume_child", resume_child, METH_NOARGS, NULL},
                                      {NULL}};
