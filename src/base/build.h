/* build.h - which barn this is, more exactly than its version says. */
#ifndef BARN_BASE_BUILD_H
#define BARN_BASE_BUILD_H

#include "base/base.h"

/* The version and a hash of the library's sources. cmake/build_id.cmake writes its definition. */
BARN_INTERNAL const char *barn_build(void);

#endif
