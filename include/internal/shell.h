/* shell.h - how `barn shell` starts. */
#ifndef BARN_INTERNAL_SHELL_H
#define BARN_INTERNAL_SHELL_H

#include <barn/shell.h>
#include <internal/export.h>

typedef struct {
    unsigned ranks;           /* to start on this machine; 0: this process is a rank already */
    bool prompt;              /* ask for statements even after a script, or without a terminal */
    bool program;             /* `words` are a program that calls barn_shell, and not a script */
    const char *const *words; /* the script and its arguments, ending with NULL */
} barn_shell_options;

/* Replaces this process with `barn shell`. Returns only on failure. */
BARN_INTERNAL bool barn_shell_exec(const barn_shell_options *options, barn_error *err);

#endif
