/* embed.h - the module that holds the Python interpreter. */
#ifndef BARN_SHELL_EMBED_H
#define BARN_SHELL_EMBED_H

#include "base/base.h"

/* Does the work of barn_shell, with the packages of the interpreter `python` and barn's own from `packages`. */
typedef bool barn_embed_function(const char *python, const char *packages, const char *header, const char *script,
                                 barn_error *err);
BARN_API barn_embed_function barn_embed_run;

#endif
