/* origin.h - what a ROOT file says of its histograms, beyond their numbers. */
#ifndef BARN_FORMAT_ROOT_ORIGIN_H
#define BARN_FORMAT_ROOT_ORIGIN_H

#include "format/root/histogram.h"

/* The name of the TObjString that follows the top folder in a file that barn wrote. */
#define BARN_ROOT_NOTE_NAME "barn-origin"
/* A file of rows gets its note last, and has a record of this name in that place, which holds the note's key. */
#define BARN_ROOT_LINK_NAME "barn-origin-link"

/* Each of these sets its text, which the caller frees, or leaves it NULL if there is none. */
bool barn_root_note_read(barn_root_container *container, char **note, barn_error *err);
/* The labels of a histogram's bins, in order: a line "AXIS BIN LABEL" for each, such as "x 1 ee", escaped as in a URL.
 */
bool barn_root_labels_read(barn_root_container *container, const barn_root_key *key, char **text, barn_error *err);

#endif
