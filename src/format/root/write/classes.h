/* classes.h - the classes that barn writes. One table gives the streamer info of all, and the objects of histograms. */
#ifndef BARN_FORMAT_ROOT_WRITE_CLASSES_H
#define BARN_FORMAT_ROOT_WRITE_CLASSES_H

#include "format/root/write/pen.h"

/* The value of one member, in place of its default. A list of them ends with a NULL name. */
typedef struct root_setting {
    const char *name;
    double number;         /* or the length of `numbers` */
    const char *text;      /* for fLabels: those of the axis `number`, among the lines of barn_root_labels_read */
    const double *numbers; /* of a TArrayD, or behind a pointer */
    const struct root_setting *members; /* of an object; behind a pointer, `text` is its class */
} root_setting;

/* Appends a histogram or a graph. The settings reach the members of its bases too; "TObject" sets its bits. */
void root_put_object(root_pen *pen, const char *class_name, const root_setting *settings);
/* How many of those labels are of the axis 'x', 'y' or 'z'. */
size_t root_count_labels(const char *labels, char axis);
/* Appends the list that describes the classes of histograms, and if need be those of tables. */
void root_put_streamer_info(root_pen *pen, bool has_rows);

enum { ROOT_FEATURES_CHECKSUM = 0x1aa12f10 }; /* of ROOT::TIOFeatures, which stands for its version */

void root_put_named(root_pen *pen, const char *name, const char *title);
/* Starts a TList (version 5) or TObjArray (3), and returns its place for root_end_count. */
size_t root_begin_list(root_pen *pen, int version, size_t count);
/* Likewise for an object behind a pointer. Its class's name is spelt out each time. */
size_t root_begin_pointer(root_pen *pen, const char *class_name);

#endif
