/* text.c - the words, numbers, tags and weights of a Les Houches file. */
#include "format/csv/dialect.h"
#include "format/lhe/lhe.h"

static const char *find(lhe_text text, char wanted) {
    const char *found = memchr(text.at, wanted, text.end - text.at);
    return found ? found : text.end;
}

static void skip_blanks(lhe_text *text) {
    while (text->at < text->end && g_ascii_isspace(*text->at)) text->at++;
}

static bool starts_with(lhe_text text, const char *start) {
    return (size_t)(text.end - text.at) >= strlen(start) && memcmp(text.at, start, strlen(start)) == 0;
}

bool lhe_is(lhe_text text, const char *word) {
    return (size_t)(text.end - text.at) == strlen(word) && starts_with(text, word);
}

lhe_text lhe_content(lhe_text text) { return (lhe_text){text.at, find(text, '<')}; }

bool lhe_next_word(lhe_text *text, lhe_text *word) {
    skip_blanks(text);
    const char *end = text->at;
    while (end < text->end && !g_ascii_isspace(*end)) end++;
    *word = (lhe_text){text->at, end};
    text->at = end;
    return word->at < end;
}

bool lhe_next_line(lhe_text *text, lhe_text *line) {
    for (skip_blanks(text); text->at < text->end; skip_blanks(text)) {
        *line = (lhe_text){text->at, find(*text, '\n')};
        text->at = line->end;
        if (*line->at != '#') return true;
    }
    return false;
}

bool lhe_next_tag(lhe_text *text, lhe_tag *tag) {
    while ((text->at = find(*text, '<')) < text->end) {
        bool is_comment = starts_with(*text, "<!--");
        if (is_comment || starts_with(*text, "<![CDATA[")) {
            const char *close = memmem(text->at, text->end - text->at, is_comment ? "-->" : "]]>", 3);
            if (!close) return false;
            text->at = close + 3;
            continue;
        }
        const char *start = text->at, *close = start + 1;
        while (close < text->end && *close != '>' && *close != '<') close++;
        if (close == text->end) return false;
        text->at = close + (*close == '>');
        if (*close == '<' || g_ascii_isspace(start[1])) continue; /* "less than", in a generator's card */
        *tag = (lhe_tag){.start = start, .attributes = {start + 1, close}};
        lhe_next_word(&tag->attributes, &tag->name);
        return true;
    }
    return false;
}

bool lhe_attribute(const lhe_tag *tag, const char *name, lhe_text *value) {
    for (lhe_text rest = tag->attributes; rest.at < rest.end;) {
        lhe_text before = {rest.at, find(rest, '=')}, key;
        if (before.end == rest.end) break;
        rest.at = before.end + 1;
        skip_blanks(&rest);
        if (starts_with(rest, "\"") || starts_with(rest, "'")) {
            char quote = *rest.at++;
            *value = (lhe_text){rest.at, find(rest, quote)};
            rest.at = value->end + (value->end < rest.end);
        } else {
            lhe_next_word(&rest, value);
        }
        if (lhe_next_word(&before, &key) && lhe_is(key, name)) return true;
    }
    return false;
}

bool lhe_number(lhe_text word, double *value) {
    if (word.end - word.at > 1 && word.at[0] == '+' && word.at[1] != '-') word.at++;
    if (barn_csv_parse_double(word.at, word.end, '.', value)) return true;
    /* Fortran writes 1.5D+02, and 1.5-102 where the exponent has three digits. */
    char plain[64];
    size_t size = 0;
    for (const char *at = word.at; at < word.end; at++) {
        if (size + 2 > sizeof plain) return false;
        if ((*at == '+' || *at == '-') && word.end - at == 4 && size > 0 && g_ascii_isdigit(at[-1]))
            plain[size++] = 'e';
        plain[size++] = *at;
        if (*at == 'D' || *at == 'd') plain[size - 1] = 'e';
    }
    return size > 0 && barn_csv_parse_double(plain, plain + size, '.', value);
}

static lhe_text name_by_position(lhe_weights *weights) {
    size_t position = weights->position++;
    const char *name = weights->unnamed;
    if (position < weights->declared->len)
        name = weights->declared->pdata[position];
    else
        g_snprintf(weights->unnamed, sizeof weights->unnamed, "at%zu", position);
    return (lhe_text){name, name + strlen(name)};
}

bool lhe_next_weight(lhe_weights *weights, lhe_text *name, lhe_text *value) {
    weights->by_position = false;
    while (!lhe_next_word(&weights->listed, value)) {
        lhe_tag tag;
        if (!lhe_next_tag(&weights->rest, &tag)) return false;
        lhe_text content = lhe_content(weights->rest), more;
        if (lhe_is(tag.name, "weights")) {
            weights->listed = content;
            weights->position = 0;
        } else if (lhe_is(tag.name, "wgt") && lhe_attribute(&tag, "id", name)) {
            lhe_next_word(&content, value);
            if (lhe_next_word(&content, &more)) value->end = more.end; /* which is then no number */
            return true;
        } else if (lhe_is(tag.name, "weight") && lhe_attribute(&tag, "name", name)) {
            /* Version 2 allows a list here, which has no one value for the name. */
            if (lhe_next_word(&content, value) && !lhe_next_word(&content, &more)) return true;
        }
    }
    *name = name_by_position(weights);
    weights->by_position = true;
    return true;
}
