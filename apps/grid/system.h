/* system.h - the few dealings with files and clocks that the client, the server and pilots share. */
#ifndef BARN_GRID_SYSTEM_H
#define BARN_GRID_SYSTEM_H

#include "grid/message.h"
#include <barn/grid.h>
#include <internal/grid.h>
#include <unistd.h>

typedef int grid_fd;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(grid_fd, close, -1)

static inline double seconds_now(void) { return (double)barn_now_ns() * 1e-9; }

BARN_INTERNAL bool barn_grid_write(int fd, const void *bytes, size_t size, barn_error *err);
/* Replaces a file that only its owner may read. With `durable`, it survives a power cut. */
BARN_INTERNAL bool barn_grid_save(const char *path, const char *text, bool durable, barn_error *err);
BARN_INTERNAL bool barn_grid_make_directory(const char *path, barn_error *err);
/* A file with no name, in `directory` (NULL: that for temporary files); -1 on failure. */
BARN_INTERNAL int barn_grid_scratch_file(const char *directory, barn_error *err);
/* The SHA-256 of a whole file. */
BARN_INTERNAL char *barn_grid_hash_file(int fd, barn_error *err);
/* The last `most` bytes of a file, as UTF-8. *whole (or NULL) tells whether they are the file, exactly. */
BARN_INTERNAL char *barn_grid_tail(int fd, size_t most, bool *whole);
/* The names in a directory, sorted. */
BARN_INTERNAL GPtrArray *barn_grid_list_directory(const char *path, barn_error *err);
/* Removes what it can, and follows no link. */
BARN_INTERNAL void barn_grid_remove_tree(const char *path);

/* Sleeps; false if it was asked to stop. */
bool barn_grid_pause(barn_stop stop, double seconds);
BARN_INTERNAL void barn_grid_log(const barn_grid_host *host, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Starts a program with these standard streams (-1: /dev/null), no other descriptors, and default signals. */
typedef struct {
    int in, out, errors;
    const char *directory; /* or NULL */
    char **environment;    /* or NULL */
    bool own_group;
} grid_launch;

/* Returns the child, for which the caller must wait, or 0. */
BARN_INTERNAL pid_t barn_grid_spawn(const char *const *words, grid_launch launch, barn_error *err);
/* Appends the texts of a JSON array (or NULL) to a list of words. */
BARN_INTERNAL void barn_grid_add_words(GStrvBuilder *words, const json_object *texts);
/* Takes over an environment, and returns it with the members of a JSON object (or NULL) set. */
GStrv barn_grid_set_variables(GStrv environment, const json_object *variables);
/* Fills in the cores and memory of this machine, where a pilot's settings leave them open. */
BARN_INTERNAL void barn_grid_describe_machine(json_object *settings);

/* What /proc says of a process. */
typedef struct {
    pid_t pid, parent;
    bool ended;     /* and not yet waited for */
    double cpu;     /* seconds, with those of the children that it has waited for */
    double memory;  /* resident megabytes */
    uint64_t birth; /* tells it from a later process with the same id */
} grid_process;

BARN_INTERNAL bool barn_grid_process(pid_t pid, grid_process *process);

/* Where the libraries of barn and its modules lie, as far as ldd can tell. */
GStrv barn_grid_library_directories(const char *program);

#endif
