/* text.h - reading a text file as lines of words, on one rank. */
#ifndef MD_TEXT_H
#define MD_TEXT_H

#include "internal.h"
#include <stdio.h>

typedef struct {
    FILE *file;
    char *line, *rest; /* `rest` is what no word has been taken from */
    size_t capacity;
    long number; /* of the line, from 1 */
} md_text;

bool md_text_open(md_text *text, const char *path);
void md_text_close(md_text *text);
/* Goes to the next line, and fails at the end of the file. */
bool md_text_line(md_text *text);
/* Whether only white space is left in the file. Otherwise it goes to the next line that has a word. */
bool md_text_ends(md_text *text);
/* The line's next word, or NULL. */
char *md_text_word(md_text *text);
/* These take the line's next word, which must be a finite number, or a whole one. */
bool md_text_real(md_text *text, double *value);
bool md_text_integer(md_text *text, int64_t *value);
/* Puts the file and the line before the message of a failure. Returns false. */
bool md_text_blame(const md_text *text, const char *path);

#endif
