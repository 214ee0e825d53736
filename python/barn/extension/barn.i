/* barn.i - what barn.extend puts before the user's declarations: arrays become NumPy views, through arrays.py. */
#define restrict
#define __restrict
#define __restrict__
#define __attribute__(x)
#define _Noreturn
#define _Alignas(x)
#define alignas(x)
#define _Static_assert(...)
#define _Thread_local
#define __thread
#define _Atomic
#define _Bool bool
#define complex _Complex
%include <stdint.i>
typedef unsigned long size_t;
typedef long ssize_t, ptrdiff_t;

#pragma SWIG nowarn=201, 314, 451, 454, 462, 506, 511
%ignore main;
%pythonnondynamic; /* a misspelt member is an error */
%pythoncallback;   /* a function can be passed where C wants a pointer to one */
%feature("autodoc", "1");

%{
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BARN_ARRAYS(function, ...) PyObject_CallMethod(barn_arrays(), function, __VA_ARGS__)
#define BARN_ADDRESS(pointer) ((unsigned long long)(uintptr_t)(pointer))

/* NumPy's letter for the type of a value, or 0. */
#define BARN_CODE(value) _Generic((value), _Bool: '?', char: 'b', signed char: 'b', unsigned char: 'B', short: 'h', \
    unsigned short: 'H', int: 'i', unsigned: 'I', long: 'l', unsigned long: 'L', long long: 'q',                    \
    unsigned long long: 'Q', float: 'f', double: 'd', default: 0)

/* A member of a struct, for layouts.py. `sizes` are those of the member, of its first element, and so on down. */
typedef struct {
    const char *owner, *name, *type;
    char code;
    size_t owner_size, offset;
    int dimensions;
    size_t sizes[4];
} barn_member;
#define BARN_MEMBER(owner, name, element) BARN_CODE(((owner *)0)->element), sizeof(owner), offsetof(owner, name)

static PyObject *barn_arrays(void) {
    static PyObject *module;
    return module ? module : (module = PyImport_ImportModule("barn.extension.arrays"));
}

SWIGINTERN PyObject *barn_pointer(const volatile void *address, int code, int constant, size_t width) {
    if (!address) Py_RETURN_NONE;
    return BARN_ARRAYS("Pointer", "KCiOn", BARN_ADDRESS(address), code, constant, Py_None, (Py_ssize_t)width);
}

/* Returns the address of an argument, which is good while *kept is. Leaves *kept NULL after an error. */
SWIGINTERN void *barn_argument(PyObject *value, int code, int constant, size_t least, const char *function,
                               PyObject **kept, size_t *length) {
    *kept = BARN_ARRAYS("to_pointer", "OCins", value, code, constant, (Py_ssize_t)least, function);
    if (*kept && length) *length = PyLong_AsSize_t(PyTuple_GET_ITEM(*kept, 1));
    return *kept ? PyLong_AsVoidPtr(PyTuple_GET_ITEM(*kept, 0)) : NULL;
}
%}

%define %barn_argument(PATTERN, TYPE, CONSTANT, LEAST)
%typemap(in) PATTERN (PyObject *kept = NULL) {
    $1 = ($1_ltype)barn_argument($input, BARN_CODE((TYPE)0), CONSTANT, LEAST, "$symname", &kept, NULL);
    if (!kept) SWIG_fail;
}
%typemap(freearg) PATTERN "Py_XDECREF(kept$argnum);"
%enddef

/* A member's view keeps `args`, which holds its struct, alive. */
%define %barn_array(PATTERN, TYPE, CONSTANT, FORMAT, SHAPE...)
%typemap(out) PATTERN {
    $result = BARN_ARRAYS("from_array", "KCiO" FORMAT, BARN_ADDRESS($1), BARN_CODE((TYPE)0), CONSTANT, args, SHAPE);
}
%typemap(varout) PATTERN {
    $result = BARN_ARRAYS("from_array", "KCiO" FORMAT, BARN_ADDRESS($1), BARN_CODE((TYPE)0), CONSTANT, Py_None, SHAPE);
}
%typemap(varin) PATTERN {
    PyObject *kept;
    size_t count = sizeof $1 / sizeof(TYPE);
    const void *values = barn_argument($input, BARN_CODE((TYPE)0), 1, count, "$name_set", &kept, NULL);
    if (!kept) SWIG_fail;
    memmove((void *)$1, values, sizeof $1);
    Py_DECREF(kept);
}
%enddef

%define %barn_pointer(PATTERN, TYPE, CONSTANT)
%barn_argument(PATTERN, TYPE, CONSTANT, 0)
%typemap(out) PATTERN {
    $result = barn_pointer($1, BARN_CODE((TYPE)0), CONSTANT, sizeof *$1 / sizeof(TYPE));
}
%typemap(varout) PATTERN {
    $result = barn_pointer($1, BARN_CODE((TYPE)0), CONSTANT, sizeof *$1 / sizeof(TYPE));
}
%typemap(varin) PATTERN {
    PyObject *kept;
    void *address = barn_argument($input, BARN_CODE((TYPE)0), CONSTANT, 0, "$name_set", &kept, NULL);
    if (!kept) SWIG_fail;
    $1 = address;
    Py_DECREF(kept);
}
%enddef

%define %barn_qualified(TYPE, CONSTANT)
%barn_argument(TYPE [][ANY], TYPE, CONSTANT, 0)
%barn_argument(TYPE [ANY], TYPE, CONSTANT, $1_dim0)
%barn_argument(TYPE [ANY][ANY], TYPE, CONSTANT, ($1_dim0) * ($1_dim1))
%barn_argument(TYPE [ANY][ANY][ANY], TYPE, CONSTANT, ($1_dim0) * ($1_dim1) * ($1_dim2))
%barn_array(TYPE [ANY], TYPE, CONSTANT, "n", (Py_ssize_t)($1_dim0))
%barn_array(TYPE [ANY][ANY], TYPE, CONSTANT, "nn", (Py_ssize_t)($1_dim0), (Py_ssize_t)($1_dim1))
%barn_array(TYPE [ANY][ANY][ANY], TYPE, CONSTANT, "nnn", (Py_ssize_t)($1_dim0), (Py_ssize_t)($1_dim1),
            (Py_ssize_t)($1_dim2))
%barn_pointer(TYPE *, TYPE, CONSTANT)
%barn_pointer(TYPE [], TYPE, CONSTANT)
%barn_pointer(TYPE (*)[2], TYPE, CONSTANT)
%barn_pointer(TYPE (*)[3], TYPE, CONSTANT)
%barn_pointer(TYPE (*)[4], TYPE, CONSTANT)
%typemap(varin) TYPE [] = SWIGTYPE [];
/* One argument in Python for two in C, once an interface file has applied it. */
%typemap(in) (TYPE *ARRAY, size_t LENGTH) (PyObject *kept = NULL, size_t length = 0) {
    $1 = ($1_ltype)barn_argument($input, BARN_CODE((TYPE)0), CONSTANT, 0, "$symname", &kept, &length);
    if (!kept) SWIG_fail;
    $2 = length;
}
%typemap(freearg) (TYPE *ARRAY, size_t LENGTH) "Py_XDECREF(kept$argnum);"
%enddef

%define %barn_number(TYPE)
%barn_qualified(TYPE, 0)
%barn_qualified(const TYPE, 1)
%enddef

%barn_number(bool)
%barn_number(signed char)
%barn_number(unsigned char)
%barn_number(short)
%barn_number(unsigned short)
%barn_number(int)
%barn_number(unsigned int)
%barn_number(long)
%barn_number(unsigned long)
%barn_number(long long)
%barn_number(unsigned long long)
%barn_number(float)
%barn_number(double)

/* NumPy's scalars are numbers too. */
%define %barn_scalar(TYPE, CONVERT)
%typemap(in, fragment=SWIG_AsVal_frag(TYPE)) TYPE {
    PyObject *number = PyNumber_Check($input) ? CONVERT($input) : NULL;
    TYPE value = 0;
    PyErr_Clear();
    int status = number ? SWIG_AsVal(TYPE)(number, &value) : SWIG_TypeError;
    Py_XDECREF(number);
    if (!SWIG_IsOK(status)) {
        PyErr_Format(SWIG_ErrorType(SWIG_ArgError(status)), "$symname: $1_name must be a C $1_type, not %R", $input);
        SWIG_fail;
    }
    $1 = value;
}
%enddef

%barn_scalar(short, PyNumber_Index)
%barn_scalar(int, PyNumber_Index)
%barn_scalar(unsigned int, PyNumber_Index)
%barn_scalar(long, PyNumber_Index)
%barn_scalar(unsigned long, PyNumber_Index)
%barn_scalar(long long, PyNumber_Index)
%barn_scalar(size_t, PyNumber_Index)
%barn_scalar(float, PyNumber_Float)
%barn_scalar(double, PyNumber_Float)

%typemap(in) MPI_Comm {
    PyObject *handle = PyObject_CallMethod($input, "py2f", NULL);
    if (!handle) SWIG_exception_fail(SWIG_TypeError, "$symname: $1_name must be a communicator of mpi4py");
    $1 = MPI_Comm_f2c((MPI_Fint)PyLong_AsLong(handle));
    Py_DECREF(handle);
}

/* SWIG keeps the address of each function NAME in the constant NAME_cb_ptr. */
%typemap(in) SWIGTYPE ((*)(ANY)) {
    PyObject *pointer = BARN_ARRAYS("to_function", "(O)", $input);
    int status = pointer ? SWIG_ConvertPtr(pointer, (void **)&$1, $descriptor, 0) : SWIG_ERROR;
    Py_XDECREF(pointer);
    if (!SWIG_IsOK(status)) {
        PyErr_Format(PyExc_TypeError, "$symname: $1_name must be a C function that fits $1_type, not %R", $input);
        SWIG_fail;
    }
}

%typemap(out) SWIGTYPE [ANY] {
    PyObject *first = SWIG_NewPointerObj((void *)$1, $1_descriptor, 0);
    $result = BARN_ARRAYS("from_structs", "Nn", first, (Py_ssize_t)($1_dim0));
}
%typemap(varout) SWIGTYPE [ANY] {
    PyObject *first = SWIG_NewPointerObj((void *)$1, $1_descriptor, 0);
    $result = BARN_ARRAYS("from_structs", "Nn", first, (Py_ssize_t)($1_dim0));
}
