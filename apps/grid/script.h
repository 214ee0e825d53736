/* script.h - the lines of shell that start a pilot on a node. */
#ifndef BARN_GRID_SCRIPT_H
#define BARN_GRID_SCRIPT_H

#include "grid/message.h"

/* `config` is a client.conf with a token. The script runs `program`, or if that is NULL, first fetches the
 * self-contained barn with the SHA-256 `hash`. It has no "#!" line. */
BARN_INTERNAL char *barn_grid_script(json_object *config, const char *program, const char *hash);

#endif
