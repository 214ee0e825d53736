/* write.h - writes histograms to a new ROOT file. */
#ifndef BARN_FORMAT_ROOT_WRITE_WRITE_H
#define BARN_FORMAT_ROOT_WRITE_WRITE_H

#include <barn/histogram.h>

typedef struct root_writer root_writer;

/* Each becomes the object that objects.h chooses. A name such as "dir/name" makes directories.
 * `labels` has those of each one's bins, or NULL, and `note` a text: origin.h reads both back.
 * The file appears whole or not at all. */
bool barn_root_write_histograms(const char *path, const char *const *names, const barn_histogram *const *histograms,
                                size_t count, const char *const *labels, const char *note, barn_error *err);

/* The same, into a file that is being written. */
bool barn_root_put_histograms(root_writer *w, const char *const *names, const barn_histogram *const *histograms,
                              size_t count, const char *const *labels, const char *note, barn_error *err);
/* Fails where those would, but for the writing. */
bool barn_root_check_histograms(const char *const *names, const barn_histogram *const *histograms, size_t count,
                                barn_error *err);
/* Whether a ROOT file that begins with these bytes is one that barn made: for histograms, and for rows. */
bool barn_root_is_own(const void *head, size_t size);
bool barn_root_is_own_rows(const void *head, size_t size);

#endif
