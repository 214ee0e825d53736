/* file.h - lays out a ROOT file around its objects. See container.h for the layout.
 *
 *   header | top folder | a note, or a link to it | objects | a list of keys for each folder | streamer info | free
 * space
 *
 * Positions are always 8 bytes wide. The header and the folders are written twice, since they point forwards.
 * Failure sticks, as it does in a pen. */
#ifndef BARN_FORMAT_ROOT_WRITE_FILE_H
#define BARN_FORMAT_ROOT_WRITE_FILE_H

#include "base/arena.h"
#include "format/root/write/pen.h"
#include "io/codec.h"
#include <barn/output.h>

/* The names of the top folder, by which barn knows its own files. */
#define ROOT_HISTOGRAMS_NAME "histograms.root"
#define ROOT_ROWS_NAME "barn-rows.root"

typedef struct {
    uint64_t position;
    uint32_t size; /* with the key */
} root_place;

typedef struct root_folder root_folder;

typedef struct root_writer {
    root_pen file;   /* what follows the `flushed` bytes */
    root_pen object; /* the record at hand */
    barn_output *output;
    uint64_t flushed;
    int compression;
    barn_buffer packed;
    barn_codec codec;
    barn_arena arena;
    root_folder *top;
    GPtrArray *folders;
    GHashTable *paths; /* to a folder, or to NULL for another object */
    root_place link;   /* to the note, in a file of rows */
    uint32_t date;
    barn_error error;
} root_writer;

/* With an `output`, which it borrows, it is a file of rows that goes there as it grows. Without, it stays in `file`. */
void root_writer_init(root_writer *w, barn_output *output, int compression);
void root_writer_clear(root_writer *w);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(root_writer, root_writer_clear)
/* False, with the cause, if anything has failed so far. */
bool root_writer_check(const root_writer *w, barn_error *err);

/* Makes the folders of a name, and claims the name. */
root_folder *root_folder_for(root_writer *w, const char *name, barn_error *err);

typedef struct {
    const char *class_name, *name, *title;
    bool compressed, listed;
    size_t extra_size; /* that the class adds to its key; the object starts with these bytes */
    size_t plain_size; /* of an object that comes compressed already; or 0 */
} root_record;

size_t root_key_size(const root_record *record);
/* Moves the object into the file, behind a key. */
root_place root_put_record(root_writer *w, root_folder *parent, const root_record *record);
/* The text that origin.h reads back. In a file without rows, it comes before any other object. */
void root_put_note(root_writer *w, const char *note);
bool root_writer_finish(root_writer *w, barn_error *err);

/* Whether a ROOT file that begins with these bytes has a top folder of that name, as a writer places it. */
bool root_top_is_named(const void *head, size_t size, const char *name);

#endif
