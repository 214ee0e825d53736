/* setfl.c - reads an embedded-atom potential from a setfl file:
 *
 *     three lines of comment
 *     the number of elements, and their names
 *     points and step of density, points and step of distance, the cut-off
 *     for each element: a line with its number and mass; its embedding energy; the density that it gives
 *     for each two elements a >= b: r times their pair energy
 *
 * In the Finnis-Sinclair form an element has one density for each element that it gives it to. */
#include "text.h"

enum { MAX_ELEMENTS = 128 };

typedef struct {
    md_text text;
    int64_t count;
    md_type listed[MAX_ELEMENTS];
    int kept_as[MAX_ELEMENTS]; /* only the elements in use are kept; -1 for the others */
    double *samples;
} setfl;

/* What rank 0 hands to the others, but for the samples. */
typedef struct {
    md_pair pair;
    md_type types[MD_TYPE_SLOTS];
} potential;

static md_buffer sample_space;

static bool next_line(md_text *text) {
    do {
        if (!md_text_line(text)) return false;
        text->rest[strcspn(text->rest, "#")] = 0;
    } while (!text->rest[strspn(text->rest, " \t\r\n")]);
    return true;
}

static bool read_header(setfl *in, md_pair *pair) {
    md_text *text = &in->text;
    for (int i = 0; i < 3; i++)
        if (!md_text_line(text)) return false;
    if (!next_line(text)) return false;
    if (!md_text_integer(text, &in->count) || in->count < 1 || in->count > MAX_ELEMENTS)
        return md_fail("a setfl file (.eam.alloy or .eam.fs) has its number of elements here; a funcfl file (.eam) "
                       "must be converted");
    for (int i = 0; i < in->count; i++) {
        const char *name = md_text_word(text);
        if (!name) return md_fail("%d elements are named, not %d", i, (int)in->count);
        if (!md_check_species(name, 0)) return false;
        snprintf(in->listed[i].name, MD_NAME_SIZE, "%s", name);
        in->kept_as[i] = -1;
    }
    md_eam_shape *s = &pair->eam;
    return next_line(text) && md_text_integer(text, &s->densities) && md_text_real(text, &s->density_step) &&
           md_text_integer(text, &s->distances) && md_text_real(text, &s->distance_step) &&
           md_text_real(text, &pair->cutoff) &&
           ((s->densities >= 5 && s->distances >= 5 && s->densities <= MD_MAX_TABLE && s->distances <= MD_MAX_TABLE) ||
            md_fail("an EAM's tables must have 5 to %d points", MD_MAX_TABLE));
}

static bool fail_with_elements(const setfl *in, const char *problem, const char *name) {
    char names[MAX_ELEMENTS * MD_NAME_SIZE + 1] = "";
    for (int i = 0, at = 0; i < in->count; i++)
        at += snprintf(names + at, sizeof names - at, " %s", in->listed[i].name);
    return md_fail("%s%s; name one of its elements for each type, as in eam(path, \"%s\")", problem, name, names + 1);
}

static bool add_type(setfl *in, const char *name, potential *out) {
    md_eam_shape *s = &out->pair.eam;
    int found = 0, type = (int)++s->types;
    while (found < in->count && strcmp(in->listed[found].name, name) != 0) found++;
    if (found == in->count) return fail_with_elements(in, "it has no ", name);
    if (type > MD_MAX_TYPE) return md_fail("there can be %d types at most", MD_MAX_TYPE);
    const char *before = md.conditions.types[type].name;
    if (md.named_by_file && *before && strcmp(before, name) != 0)
        return md_fail("the atoms that were read have %s as type %d, not %s; leave the elements out to keep theirs, or "
                       "start anew with box",
                       before, type, name);
    if (in->kept_as[found] < 0) in->kept_as[found] = (int)s->elements++;
    s->element_of[type] = in->kept_as[found];
    out->types[type] = in->listed[found];
    return true;
}

static bool choose_elements(setfl *in, const char *elements, potential *out) {
    char words[256], *rest = NULL;
    if (snprintf(words, sizeof words, "%s", elements) >= (int)sizeof words)
        return md_fail("too many elements are named");
    for (char *name = strtok_r(words, " ,", &rest); name; name = strtok_r(NULL, " ,", &rest))
        if (!add_type(in, name, out)) return false;
    if (out->pair.eam.types) return true;
    for (int type = 1; type <= MD_MAX_TYPE && *md.conditions.types[type].name; type++)
        if (!add_type(in, md.conditions.types[type].name, out)) return false;
    if (out->pair.eam.types) return true;
    return in->count == 1 ? add_type(in, in->listed[0].name, out) : fail_with_elements(in, "it is an alloy", "");
}

/* A table starts on a new line. With no place for them, its values are passed over. */
static bool read_table(md_text *text, int64_t count, double *values) {
    for (int64_t i = 0; i < count; i++) {
        double value = 0;
        if ((i == 0 || !text->rest[strspn(text->rest, " \t\r\n")]) && !next_line(text)) return false;
        if (!md_text_real(text, &value)) return false;
        if (values) values[i] = value;
    }
    return true;
}

/* The density that the file's element b gives its element a, which r times their energy follows. NULL if not kept. */
static double *pair_samples(const setfl *in, const md_eam_shape *s, int a, int b) {
    if (in->kept_as[a] < 0 || in->kept_as[b] < 0) return NULL;
    return in->samples + s->elements * s->densities +
           (in->kept_as[a] * s->elements + in->kept_as[b]) * 2 * s->distances;
}

static bool read_element(setfl *in, const md_eam_shape *s, int element, bool finnis_sinclair) {
    md_text *text = &in->text;
    double number, *mass = &in->listed[element].mass;
    int kept = in->kept_as[element];
    if (!next_line(text) || !md_text_real(text, &number) || !md_text_real(text, mass) ||
        !md_check_positive("the element's mass", *mass) ||
        !read_table(text, s->densities, kept < 0 ? NULL : in->samples + kept * s->densities))
        return false;
    double *common = pair_samples(in, s, element, element);
    if (!finnis_sinclair && !read_table(text, s->distances, common)) return false;
    for (int taker = 0; taker < in->count; taker++) {
        double *density = pair_samples(in, s, taker, element);
        if (finnis_sinclair && !read_table(text, s->distances, density)) return false;
        if (!finnis_sinclair && density && common) memmove(density, common, s->distances * sizeof *density);
    }
    return true;
}

static bool read_pair_energies(setfl *in, const md_eam_shape *s) {
    int64_t n = s->distances;
    for (int a = 0; a < in->count; a++)
        for (int b = 0; b <= a; b++) {
            double *samples = pair_samples(in, s, a, b), *mirrored = pair_samples(in, s, b, a);
            if (!read_table(&in->text, n, samples ? samples + n : NULL)) return false;
            if (samples && mirrored) memmove(mirrored + n, samples + n, n * sizeof *samples);
        }
    return true;
}

/* Nothing in a file says which form it has, but the Finnis-Sinclair form is longer by whole tables. */
static bool find_form(setfl *in, const md_eam_shape *s, bool *finnis_sinclair) {
    long start = ftell(in->text.file), line = in->text.number;
    int64_t words = 0, n = in->count;
    while (next_line(&in->text))
        while (md_text_word(&in->text)) words++;
    *finnis_sinclair |= words >= n * s->densities + (n + n * (n + 1) / 2 + 1) * s->distances;
    in->text.number = line;
    return fseek(in->text.file, start, SEEK_SET) == 0 || md_fail("it must be a plain file");
}

static bool read_potential(setfl *in, const char *path, const char *elements, potential *out) {
    const md_eam_shape *s = &out->pair.eam;
    const char *ending = strrchr(path, '.');
    bool finnis_sinclair = ending && strcmp(ending, ".fs") == 0;
    if (!md_text_open(&in->text, path) || !read_header(in, &out->pair) || !find_form(in, s, &finnis_sinclair))
        return false;
    if (!choose_elements(in, elements, out)) {
        in->text.number = 0; /* no line is at fault */
        return false;
    }
    out->pair.sample_count = s->elements * (s->densities + 2 * s->elements * s->distances);
    if (out->pair.sample_count > MD_MAX_SAMPLES) return md_fail("the tables have more than %d points", MD_MAX_SAMPLES);
    in->samples = md_reserve(&sample_space, out->pair.sample_count, sizeof(double));
    for (int element = 0; element < in->count; element++) {
        if (!read_element(in, s, element, finnis_sinclair)) return false;
        for (int type = 1; type <= s->types; type++)
            if (s->element_of[type] == in->kept_as[element]) out->types[type].mass = in->listed[element].mass;
    }
    return read_pair_energies(in, s);
}

md_ok md_eam(const char *path, const char *elements) {
    if (!md_agree(path || md_fail("an EAM needs the path of a setfl file")) || !path || !md_check_units(true))
        return false;
    potential found = {.pair.kind = MD_EAM};
    setfl in = {0};
    bool ok = md.rank || read_potential(&in, path, elements ? elements : "", &found) || md_text_blame(&in.text, path);
    md_text_close(&in.text);
    if (!md_agree(ok)) return false;
    MPI_Bcast(&found, sizeof found, MPI_BYTE, 0, md.comm);
    double *samples = md_reserve(&sample_space, found.pair.sample_count, sizeof *samples);
    MPI_Bcast(samples, found.pair.sample_count, MPI_DOUBLE, 0, md.comm);
    found.pair.samples = samples;
    if (!md_admit_pair(&found.pair)) return false;
    md_set_pair(&found.pair);
    memcpy(md.conditions.types, found.types, sizeof found.types);
    md.conditions.metal = true;
    return md.domain.box[0] == 0 || md_update();
}
