/* frame.h - the atoms and the box at one time, as the text formats of other programs hold them. */
#ifndef MD_FRAME_H
#define MD_FRAME_H

#include "text.h"

/* --- Writing --- */

typedef struct {
    md_record atom;
    double force[3], ke, pe;
} md_row;

typedef void md_frame_writer(FILE *file, const md_row *rows, size_t count);
md_frame_writer md_write_xyz, md_write_dump;

/* For qsort, of records or of rows. */
int md_compare_ids(const void *a, const void *b);
/* "X" for a type with none. */
const char *md_name_of(int64_t type);

/* --- Reading --- */

enum { MD_MAX_FILE_COLUMNS = 1024 };

/* What a column of a file means. Each vector has three values in a row. */
typedef enum {
    MD_IGNORED,
    MD_POSITION,
    MD_SCALED = MD_POSITION + 3,
    MD_VELOCITY = MD_SCALED + 3,
    MD_MOMENTUM = MD_VELOCITY + 3,
    MD_ID = MD_MOMENTUM + 3,
    MD_TYPE,
    MD_MASS,
    MD_ELEMENT,
    MD_MEANINGS,
} md_meaning;

typedef struct {
    int64_t atoms, step;
    double time, origin[3], box[3]; /* a free axis may lack a length */
    bool periodic[3];
    int columns;
    uint8_t meaning[MD_MAX_FILE_COLUMNS];
} md_frame;

/* Reads what stands before a frame's atoms. The text is at its first line. */
typedef bool md_header_reader(md_text *text, md_frame *frame);
md_header_reader md_read_xyz_header, md_read_dump_header;

bool md_add_column(md_frame *frame, int meaning);
/* Fails for a cell whose edges are not along the axes. */
bool md_check_upright(double tilt, double length);

#endif
