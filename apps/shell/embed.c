/* embed.c - runs the shell inside a C program. */
#include <Python.h>

#include "embed.h"
#include <dlfcn.h>

static void finish(void) { Py_FinalizeEx(); }

static bool start(const char *python, const char *packages, barn_error *err) {
    /* Extension modules expect to find the interpreter's symbols, and this module was loaded privately. */
    Dl_info library;
    if (dladdr((void *)Py_InitializeFromConfig, &library)) dlopen(library.dli_fname, RTLD_NOW | RTLD_GLOBAL);

    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    config.install_signal_handlers = config.configure_c_stdio = 0;
    PyStatus status = PyConfig_SetBytesString(&config, &config.program_name, python);
    if (!PyStatus_Exception(status)) status = Py_InitializeFromConfig(&config);
    PyConfig_Clear(&config);
    if (PyStatus_Exception(status))
        return barn_fail(err, BARN_ERROR_FAILED, "cannot start Python %s as '%s': %s", PY_VERSION, python,
                         status.err_msg ? status.err_msg : "it gave up");
    atexit(finish);
    PyObject *directory = PyUnicode_DecodeFSDefault(packages);
    PyList_Insert(PySys_GetObject("path"), 0, directory);
    Py_XDECREF(directory);
    return true;
}

bool barn_embed_run(const char *python, const char *packages, const char *header, const char *script, barn_error *err) {
    if (!Py_IsInitialized() && !start(python, packages, err)) return false;
    fflush(NULL);
    PyObject *session = PyImport_ImportModule("barn.shell.session");
    PyObject *result = session ? PyObject_CallMethod(session, "run_embedded", "yy", header, script) : NULL;
    long status = result ? PyLong_AsLong(result) : -1;
    Py_XDECREF(result);
    Py_XDECREF(session);
    if (PyErr_Occurred()) {
        PyErr_Print();
        return barn_fail(err, BARN_ERROR_FAILED, "cannot start the shell with the packages of '%s'", python);
    }
    return status == 0 || barn_fail(err, BARN_ERROR_FAILED, "the shell ended with the status %ld", status);
}
