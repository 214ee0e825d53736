/* export.h - what barn's own command, modules and Python package call, and no other program.
 *
 * The headers of this directory are not installed. The package's bindings are generated from them and from the public
 * ones, so they include only each other and the C library. */
#ifndef BARN_INTERNAL_EXPORT_H
#define BARN_INTERNAL_EXPORT_H

#include <barn/error.h>

#define BARN_INTERNAL BARN_API

#endif
