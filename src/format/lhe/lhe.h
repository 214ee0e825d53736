/* lhe.h - Les Houches event files (hep-ph/0609017, and version 3 in arXiv:1405.1067).
 *
 *   <LesHouchesEvents>  <header>…</header>  <init> beams, then a line for each process </init>
 *   <event> a line of 6 numbers, a line of 13 for each particle, then comments and weights </event> …
 *   </LesHouchesEvents>
 *
 * Generators put any text in the header, so few files are well-formed XML, and only the tags that matter are heeded. */
#ifndef BARN_FORMAT_LHE_LHE_H
#define BARN_FORMAT_LHE_LHE_H

#include "base/arena.h"
#include "base/buffer.h"
#include "io/stream.h"
#include "source/source.h"

/* The columns, in the order of the numbers in the file. Those of the weights follow. */
enum {
    LHE_EVENT_NUMBERS = 6,
    LHE_PARTICLE_NUMBERS = 13,
    LHE_FIRST_MOTHER = LHE_EVENT_NUMBERS + 2,
    LHE_MOTHER_LINK = LHE_EVENT_NUMBERS + LHE_PARTICLE_NUMBERS,
    LHE_FIRST_WEIGHT
};

typedef struct {
    const char *at, *end;
} lhe_text;

typedef struct {
    const char *start;
    lhe_text name; /* with the slash of a closing tag */
    lhe_text attributes;
} lhe_tag;

/* Each takes from the front of `text`, and gives false if there is nothing more. */
bool lhe_next_word(lhe_text *text, lhe_text *word);
/* Passes over empty lines and those that start with '#'. */
bool lhe_next_line(lhe_text *text, lhe_text *line);
/* Passes over comments and CDATA. After false, `text` starts at the tag or comment that is cut short, if any. */
bool lhe_next_tag(lhe_text *text, lhe_tag *tag);

bool lhe_is(lhe_text text, const char *word);
/* What comes before the first tag. */
lhe_text lhe_content(lhe_text text);
bool lhe_attribute(const lhe_tag *tag, const char *name, lhe_text *value);
/* As C or Fortran writes it. */
bool lhe_number(lhe_text word, double *value);

/* Goes through the weights of an event. Start with `rest` as its content, and the others zero. */
typedef struct {
    const GPtrArray *declared; /* the names of the numbers in a <weights> */
    lhe_text rest, listed;
    size_t position;
    bool by_position; /* whether the latest weight was in a <weights> */
    char unnamed[24];
} lhe_weights;

bool lhe_next_weight(lhe_weights *weights, lhe_text *name, lhe_text *value);

typedef struct {
    uint64_t offset, size, first_row, rows;
} lhe_partition;

typedef struct {
    barn_source base;
    barn_stream *stream; /* the file's */
    barn_arena arena;
    barn_buffer partitions; /* of lhe_partition */
    GArray *fields;         /* of barn_field */
    GPtrArray *declared;    /* the header's names of weights */
    GHashTable *weights;    /* from a name to its column */
    const char *notes[5];
} lhe_source;

/* The column of a weight, or 0. `scratch` is overwritten. */
size_t lhe_weight_column(const lhe_source *source, lhe_text name, GString *scratch);
/* Goes through the file once, for its partitions and the names of its weights. */
bool lhe_survey(lhe_source *source, barn_error *err);
barn_reader *lhe_reader_new(barn_source *source, const size_t *columns, size_t count, barn_error *err);

#endif
