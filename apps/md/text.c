/* text.c - reading a text file as lines of words. */
#include "text.h"
#include <errno.h>
#include <stdlib.h>

static const char blanks[] = " \t\r\n";

bool md_text_open(md_text *text, const char *path) {
    *text = (md_text){.file = fopen(path, "rb")};
    return text->file || md_fail("%s", strerror(errno));
}

void md_text_close(md_text *text) {
    if (text->file) fclose(text->file);
    free(text->line);
}

bool md_text_line(md_text *text) {
    if (getline(&text->line, &text->capacity, text->file) < 0)
        return md_fail("%s", ferror(text->file) ? strerror(errno) : "it ends too soon");
    text->rest = text->line;
    if (text->number++ == 0 && strncmp(text->line, "\xef\xbb\xbf", 3) == 0) text->rest += 3;
    return true;
}

bool md_text_ends(md_text *text) {
    while (md_text_line(text))
        if (text->rest[strspn(text->rest, blanks)]) return false;
    return true;
}

char *md_text_word(md_text *text) {
    char *word = text->rest + strspn(text->rest, blanks);
    text->rest = word + strcspn(word, blanks);
    if (*text->rest) *text->rest++ = 0;
    return *word ? word : NULL;
}

bool md_text_real(md_text *text, double *value) {
    char *word = md_text_word(text), *end;
    if (!word) return md_fail("a number is missing");
    *value = strtod(word, &end);
    if (end > word && (*end == 'D' || *end == 'd')) { /* Fortran's exponent */
        *end = 'e';
        *value = strtod(word, &end);
    }
    return (!*end && isfinite(*value)) || md_fail("'%.40s' is not a finite number", word);
}

bool md_text_integer(md_text *text, int64_t *value) {
    double real = 0;
    if (!md_text_real(text, &real)) return false;
    if (real != floor(real) || fabs(real) >= 0x1p53) return md_fail("%.17g is not a whole number below 2^53", real);
    *value = (int64_t)real;
    return true;
}

bool md_text_blame(const md_text *text, const char *path) {
    char cause[512];
    snprintf(cause, sizeof cause, "%s", md_error());
    if (!text->number) return md_fail("cannot read '%s': %s", path, cause);
    return md_fail("cannot read '%s', line %ld: %s", path, text->number, cause);
}
