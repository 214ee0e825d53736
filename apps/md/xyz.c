/* xyz.c - extended XYZ: the number of atoms, a line of key=value pairs, and a line for each atom. */
#include "frame.h"
#include <stdlib.h>
#include <strings.h>

/* Motion is written as masses and momenta, which is what ASE takes velocities and temperatures from. */
void md_write_xyz(FILE *file, const md_row *rows, size_t count) {
    const md_domain_info *d = &md.domain;
    double energy = 0;
    for (size_t i = 0; i < count; i++) energy += rows[i].pe;
    fprintf(file,
            "%zu\nLattice=\"%.17g 0 0 0 %.17g 0 0 0 %.17g\" "
            "Properties=species:S:1:pos:R:3:id:I:1:type:I:1:masses:R:1:momenta:R:3:forces:R:3:ke:R:1:energies:R:1 "
            "pbc=\"%c %c %c\" step=%ld time=%.17g energy=%.17g\n",
            count, d->box[0], d->box[1], d->box[2], "FT"[d->periodic[0]], "FT"[d->periodic[1]], "FT"[d->periodic[2]],
            md_step, md_time, energy);
    for (const md_row *row = rows; row < rows + count; row++) {
        const md_record *a = &row->atom;
        const double *x = a->position, *v = a->velocity, *f = row->force;
        double mass = md_mass_of(a->type), scale = mass * sqrt(md_unit().inertia);
        fprintf(file, "%s %.17g %.17g %.17g %lld %lld %.17g %.17g %.17g %.17g %.17g %.17g %.17g %.17g %.17g\n",
                md_name_of(a->type), x[0], x[1], x[2], (long long)a->id, (long long)a->type, mass, scale * v[0],
                scale * v[1], scale * v[2], f[0], f[1], f[2], row->ke, row->pe);
    }
}

/* Cuts a key or a value off the line. Quotes and brackets hold it together, and commas in it count as blanks. */
static char *take_item(char **rest, bool *has_value) {
    char *item = *rest + strspn(*rest, " \t\r\n"), *at = item;
    char quote = 0;
    for (int depth = 0; *at && (quote || depth > 0 || !strchr(" \t\r\n=", *at)); at++) {
        if (*at == '\\' && at[1]) {
            at++;
        } else if (quote ? *at == quote : *at == '"' || (*at == '\'' && at == item)) {
            quote = (char)(quote ? 0 : *at);
            *at = ' ';
        } else if (strchr("[]{},", *at)) {
            depth += quote ? 0 : (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
            *at = ' ';
        }
    }
    *rest = at + strspn(at, " \t\r\n");
    *has_value = **rest == '=';
    *rest += *has_value;
    *at = 0;
    return item + strspn(item, " ");
}

static int meaning_of(const char *name, long width) {
    static const struct {
        const char *name;
        int meaning, width;
    } known[] = {{"species", MD_ELEMENT, 1},  {"element", MD_ELEMENT, 1}, {"pos", MD_POSITION, 3},
                 {"velo", MD_VELOCITY, 3},    {"vel", MD_VELOCITY, 3},    {"velocities", MD_VELOCITY, 3},
                 {"momenta", MD_MOMENTUM, 3}, {"id", MD_ID, 1},           {"type", MD_TYPE, 1},
                 {"masses", MD_MASS, 1},      {"mass", MD_MASS, 1}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcasecmp(name, known[i].name) == 0 && width == known[i].width) return known[i].meaning;
    return MD_IGNORED;
}

static bool read_properties(char *value, md_frame *frame) {
    char *rest = NULL;
    frame->columns = 0;
    for (char *name = strtok_r(value, ": ", &rest); name; name = strtok_r(NULL, ": ", &rest)) {
        const char *count = strtok_r(NULL, ": ", &rest) ? strtok_r(NULL, ": ", &rest) : NULL;
        long width = count ? strtol(count, NULL, 10) : 0;
        if (width < 1) return md_fail("Properties must be triples such as species:S:1:pos:R:3");
        int meaning = meaning_of(name, width);
        for (int i = 0; i < width; i++)
            if (!md_add_column(frame, meaning ? meaning + i : MD_IGNORED)) return false;
    }
    return true;
}

static bool read_lattice(md_text *value, md_frame *frame) {
    for (int edge = 0; edge < 3; edge++) {
        double v[3] = {0};
        if (!md_text_real(value, &v[0]) || !md_text_real(value, &v[1]) || !md_text_real(value, &v[2])) return false;
        if (!md_check_upright(fabs(v[(edge + 1) % 3]) + fabs(v[(edge + 2) % 3]), v[edge])) return false;
        frame->box[edge] = v[edge];
    }
    return true;
}

static bool read_periodicity(md_text *value, md_frame *frame) {
    for (int axis = 0; axis < 3; axis++) {
        const char *word = md_text_word(value);
        if (!word || !strchr("TtFf10", *word)) return md_fail("pbc must have three of T and F, as in pbc=\"T T F\"");
        frame->periodic[axis] = strchr("Tt1", *word);
    }
    return true;
}

static bool read_keys(char *rest, md_frame *frame) {
    bool has_lattice = false, has_periodicity = false, ok = true, has_value;
    while (*rest && ok) {
        const char *key = take_item(&rest, &has_value);
        if (!has_value) continue;
        md_text value = {.rest = take_item(&rest, &has_value)};
        double *origin = frame->origin;
        if (strcasecmp(key, "Lattice") == 0)
            ok = has_lattice = read_lattice(&value, frame);
        else if (strcasecmp(key, "pbc") == 0)
            ok = has_periodicity = read_periodicity(&value, frame);
        else if (strcasecmp(key, "Properties") == 0)
            ok = read_properties(value.rest, frame);
        else if (strcasecmp(key, "Origin") == 0)
            ok = md_text_real(&value, origin) && md_text_real(&value, origin + 1) && md_text_real(&value, origin + 2);
        else if (strcasecmp(key, "step") == 0 && !md_text_integer(&value, &frame->step))
            frame->step = 0; /* a plain XYZ file's comment may say anything */
        else if (strcasecmp(key, "time") == 0 && !md_text_real(&value, &frame->time))
            frame->time = 0;
    }
    for (int axis = 0; axis < 3 && !has_periodicity; axis++) frame->periodic[axis] = has_lattice;
    return ok;
}

bool md_read_xyz_header(md_text *text, md_frame *frame) {
    if (!md_text_integer(text, &frame->atoms) || md_text_word(text))
        return md_fail("a frame starts with its number of atoms in XYZ, and with ITEM: in a LAMMPS dump");
    return read_properties((char[]){"species:S:1:pos:R:3"}, frame) && md_text_line(text) &&
           read_keys(text->rest, frame);
}
