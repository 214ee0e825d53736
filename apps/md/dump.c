/* dump.c - the text dumps of LAMMPS: sections that start with ITEM:, the last of which has a line for each atom. */
#include "frame.h"

void md_write_dump(FILE *file, const md_row *rows, size_t count) {
    const md_domain_info *d = &md.domain;
    bool named = false;
    for (size_t i = 0; i < count; i++) named |= strcmp(md_name_of(rows[i].atom.type), "X") != 0;
    fprintf(file, "ITEM: TIMESTEP\n%ld\nITEM: NUMBER OF ATOMS\n%zu\nITEM: BOX BOUNDS", md_step, count);
    for (int axis = 0; axis < 3; axis++) fputs(d->periodic[axis] ? " pp" : " ff", file);
    for (int axis = 0; axis < 3; axis++) fprintf(file, "\n0 %.17g", d->box[axis]);
    fprintf(file, "\nITEM: ATOMS id type%s x y z vx vy vz fx fy fz c_ke c_pe\n", named ? " element" : "");
    for (const md_row *row = rows; row < rows + count; row++) {
        const md_record *a = &row->atom;
        const double *x = a->position, *v = a->velocity, *f = row->force;
        fprintf(file, "%lld %lld", (long long)a->id, (long long)a->type);
        if (named) fprintf(file, " %s", md_name_of(a->type));
        fprintf(file, " %.17g %.17g %.17g %.17g %.17g %.17g %.17g %.17g %.17g %.17g %.17g\n", x[0], x[1], x[2], v[0],
                v[1], v[2], f[0], f[1], f[2], row->ke, row->pe);
    }
}

static int meaning_of(const char *name) {
    static const char *const plain[MD_MEANINGS] = {
        [MD_POSITION] = "x", "y", "z", "xs", "ys", "zs", "vx", "vy", "vz", [MD_ID] = "id", "type", "mass", "element"};
    static const char *const unwrapped[MD_MEANINGS] = {[MD_POSITION] = "xu", "yu", "zu", "xsu", "ysu", "zsu"};
    for (int m = 0; m < MD_MEANINGS; m++)
        if ((plain[m] && strcmp(name, plain[m]) == 0) || (unwrapped[m] && strcmp(name, unwrapped[m]) == 0)) return m;
    return MD_IGNORED;
}

static bool read_bounds(md_text *text, md_frame *frame) {
    bool tilted = false;
    int flags = 0;
    for (const char *word; (word = md_text_word(text));) {
        if (strcmp(word, "xy") == 0)
            tilted = true;
        else if (strlen(word) == 2 && strspn(word, "pfsm") == 2 && flags < 3)
            frame->periodic[flags++] = *word == 'p';
        else if (strcmp(word, "xz") != 0 && strcmp(word, "yz") != 0)
            return md_fail("the bounds must be those of an upright box, not '%.20s'", word);
    }
    if (flags < 3) return md_fail("the bounds must say which axes are periodic, as in BOX BOUNDS pp pp ff");
    for (int axis = 0; axis < 3; axis++) {
        double high = 0, tilt = 0;
        if (!md_text_line(text) || !md_text_real(text, &frame->origin[axis]) || !md_text_real(text, &high))
            return false;
        frame->box[axis] = high - frame->origin[axis];
        if (tilted && !(md_text_real(text, &tilt) && md_check_upright(tilt, frame->box[axis]))) return false;
    }
    return true;
}

static bool check_units(md_text *text) {
    const char *name = md_text_word(text);
    if (name && strcmp(name, md.conditions.metal ? "metal" : "lj") == 0) return true;
    return md_fail(
        "its units are '%.20s', and the simulation's are %s; call units first, which has reduced (lj) and metal",
        name ? name : "", md.conditions.metal ? "metal" : "reduced");
}

/* Whether the line is this item. If so, its title is taken off. */
static bool is_item(md_text *text, const char *title) {
    if (strncmp(text->rest, title, strlen(title)) != 0) return false;
    text->rest += strlen(title);
    return true;
}

bool md_read_dump_header(md_text *text, md_frame *frame) {
    bool counted = false, bounded = false;
    while (!is_item(text, "ITEM: ATOMS")) {
        bool ok;
        if (is_item(text, "ITEM: TIMESTEP"))
            ok = md_text_line(text) && md_text_integer(text, &frame->step);
        else if (is_item(text, "ITEM: TIME"))
            ok = md_text_line(text) && md_text_real(text, &frame->time);
        else if (is_item(text, "ITEM: UNITS"))
            ok = md_text_line(text) && check_units(text);
        else if (is_item(text, "ITEM: NUMBER OF ATOMS"))
            ok = counted = md_text_line(text) && md_text_integer(text, &frame->atoms);
        else if (is_item(text, "ITEM: BOX BOUNDS"))
            ok = bounded = read_bounds(text, frame);
        else
            ok = md_fail("this is no item of a dump of atoms");
        if (!ok || !md_text_line(text)) return false;
    }
    if (!counted || !bounded) return md_fail("the number of atoms and the box's bounds must come before the atoms");
    for (const char *name; (name = md_text_word(text));)
        if (!md_add_column(frame, meaning_of(name))) return false;
    return true;
}
