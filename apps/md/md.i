/* md.i - how the simulation looks from Python: barn.extend("md"). */
// barn sources: checkpoint.c domain.c dump.c eam.c forces.c frame.c ghosts.c initial.c langevin.c neighbors.c output.c
// barn sources: potential.c setfl.c snapshot.c species.c state.c step.c text.c xyz.c
// barn flags: -D_GNU_SOURCE -Wno-psabi -l:libbarn.so.0 -lz
%module md
%{
#include "md.h"
static PyObject *md_exception;
%}

%init %{
md_exception = PyErr_NewException("md.Error", PyExc_RuntimeError, NULL);
PyDict_SetItemString(d, "Error", md_exception);
%}

%typemap(out) md_ok {
    if (!$1) {
        PyErr_Format(md_exception, "%s", md_error());
        SWIG_fail;
    }
    $result = SWIG_Py_Void();
}

/* A path may be a pathlib.Path. */
%typemap(in) const char * (PyObject *bytes = NULL) {
    if (!PyUnicode_FSConverter($input, &bytes)) SWIG_fail;
    $1 = PyBytes_AS_STRING(bytes);
}
%typemap(freearg) const char * "Py_XDECREF(bytes$argnum);"

%rename("%(strip:[md_])s") "";
%rename(_particles) md_particles;
%rename(_measure) md_measure;
%rename(_find_cell) md_find_cell;
%ignore md_error;
%immutable md_atoms::count;
%immutable md_generation;

%typemap(default) long energy_every, long output_every, long checkpoint_every, int px, int py, int pz "$1 = 0;"
%typemap(default) int seed, int type "$1 = 1;"
%typemap(default) long frame "$1 = -1;"
%typemap(default) const char *elements "$1 = (char *)\"\";"
%typemap(default) int points "$1 = 4096;"
%apply (const double *ARRAY, size_t LENGTH) {
    (const double *energy, size_t energy_count), (const double *force, size_t force_count),
    (const double *chosen, size_t count)
};

%include "md.h"

%pythoncode %{
import barn as _barn
from barn.extension.guarded import guard as _guard

Error = _md.Error
_COLUMNS = "id type x y z vx vy vz fx fy fz ke pe".split()
cvar.print_everywhere = _barn.shell.active()
_barn.shell.on_interrupt(lambda wanted: setattr(cvar, "stop", int(wanted)))


def particles():
    """This rank's atoms, as a dict of NumPy views, which raise once the atoms have taken a step or been sorted anew."""
    live, generation = _particles(), cvar.generation

    def check():
        if cvar.generation != generation:
            raise Error("this view of the atoms is stale; call particles() again, or keep a .copy() of a column")

    return {name: _guard(getattr(live, name)[: live.count], check) for name in _COLUMNS}


def cell(i, j, k):
    """The atoms of one of this rank's cells, as particles() gives them. domain().cells is the shape of the grid."""
    found = cell_info()
    _find_cell(i, j, k, found)
    return {name: column[found.first : found.first + found.count] for name, column in particles().items()}


def energy():
    """The number of atoms, their energies per atom, the temperature and the pressure, over all ranks."""
    found = totals()
    _measure(found)
    return found


def render(path=None, color="ke", outlines=False, **options):
    """Draws the atoms with barn.render, and the domains if `outlines`."""
    here = domain()
    return _barn.render(particles(), path, color=color, outline=(here.low, here.high) if outlines else None, **options)
%}
