/* root.h - a result in a ROOT file that holds rows too. */
#ifndef BARN_RESULT_ROOT_H
#define BARN_RESULT_ROOT_H

#include "format/root/write/write.h"
#include <barn/result.h>

/* As barn_result_save_root, into a file that is being written. */
bool barn_result_put_root(const barn_result *result, root_writer *file, const char *names, barn_error *err);

#endif
