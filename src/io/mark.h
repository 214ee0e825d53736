/* mark.h - tells a file that barn wrote, and nobody has changed since, where its format has no room to say so.
 *
 * The mark is a hash of the size and the time of the last change. It is an extended attribute or, where the file system
 * has none (NFS), the digits of that time below a millisecond. It follows a file that is moved, and not a plain copy.
 */
#ifndef BARN_IO_MARK_H
#define BARN_IO_MARK_H

#include <stdbool.h>

/* For a file that is written and synchronised. A file system that can hold no mark leaves it without. */
void barn_mark(int fd);
bool barn_is_marked(const char *path);

#endif
