/* frame.c - starts a simulation from a frame of a text file. Rank 0 reads it whole before any rank gives up its atoms.
 */
#include "frame.h"
#include <stdlib.h>

typedef struct {
    md_frame frame;
    bool has[MD_MEANINGS], moving, named;
    md_type types[MD_TYPE_SLOTS];
    int64_t last_id;
} start;

static md_buffer record_space;

int md_compare_ids(const void *a, const void *b) {
    int64_t first = ((const md_record *)a)->id, second = ((const md_record *)b)->id;
    return (first > second) - (first < second);
}

const char *md_name_of(int64_t type) {
    const char *name = md.conditions.types[md_slot(type)].name;
    return *name ? name : "X";
}

bool md_add_column(md_frame *frame, int meaning) {
    if (frame->columns == MD_MAX_FILE_COLUMNS) return md_fail("it has more than %d columns", MD_MAX_FILE_COLUMNS);
    frame->meaning[frame->columns++] = meaning;
    return true;
}

bool md_check_upright(double tilt, double length) {
    return fabs(tilt) <= 1e-12 * fabs(length) ||
           md_fail("the cell is tilted; make one whose edges lie along x, y and z, as ASE's bulk(cubic=True) does");
}

/* An element keeps the file's type if that has its name or none. Otherwise it gets the first type that does. */
static bool find_type(start *s, const char *name, int64_t *type) {
    if (!md_check_species(name, 0)) return false;
    s->named = true;
    int slot = s->has[MD_TYPE] ? md_slot(*type) : 0;
    if (slot && strcmp(s->types[slot].name, name) == 0) return true;
    bool fixed = md.pair.kind == MD_EAM;
    if (fixed || !slot || *s->types[slot].name) {
        for (*type = 1; *type <= MD_MAX_TYPE; ++*type)
            if (strcmp(s->types[*type].name, name) == 0) return true;
        if (fixed) return md_fail("the EAM has no type for %s; name it among the elements of eam", name);
        for (slot = 1; slot <= MD_MAX_TYPE && *s->types[slot].name;) slot++;
        if (slot > MD_MAX_TYPE) return md_fail("there can be %d species at most", MD_MAX_TYPE);
    }
    snprintf(s->types[slot].name, MD_NAME_SIZE, "%s", name);
    *type = slot;
    return true;
}

/* A type takes the file's mass unless the user or the EAM gave it one. */
static bool take_mass(start *s, int64_t type, double mass) {
    if (!md_check_positive("a mass", mass)) return false;
    int slot = md_slot(type);
    if (md.conditions.types[slot].mass > 0) return true;
    if (s->types[slot].mass == 0) s->types[slot].mass = slot ? mass : md_mass;
    return s->types[slot].mass == mass ||
           md_fail("atoms of type %lld have the masses %g and %g; give each mass a type from 1 to %d", (long long)type,
                   s->types[slot].mass, mass, MD_MAX_TYPE);
}

/* Momenta are in ASE's units, in which the kinetic energy is p^2 / 2m. */
static bool take_momentum(start *s, const double *values, md_record *atom) {
    const double *p = values + MD_MOMENTUM;
    if (p[0] == 0 && p[1] == 0 && p[2] == 0) return true;
    double mass = s->has[MD_MASS] ? values[MD_MASS] : s->types[md_slot(atom->type)].mass;
    if (mass == 0) return md_fail("it has momenta but no masses; call eam or species first");
    for (int axis = 0; axis < 3; axis++) atom->velocity[axis] = p[axis] / mass / sqrt(md_unit().inertia);
    s->moving = true;
    return true;
}

static bool read_atom(md_text *text, start *s, md_record *atom) {
    const md_frame *f = &s->frame;
    double values[MD_MEANINGS] = {0};
    const char *element = "X";
    if (!md_text_line(text)) return false;
    for (int c = 0; c < f->columns; c++) {
        int meaning = f->meaning[c];
        if (meaning == MD_ID || meaning == MD_TYPE) {
            if (!md_text_integer(text, meaning == MD_ID ? &atom->id : &atom->type)) return false;
        } else if (meaning == MD_IGNORED || meaning == MD_ELEMENT) {
            const char *word = md_text_word(text);
            if (!word) return md_fail("it has %d columns, not %d", c, f->columns);
            if (meaning == MD_ELEMENT) element = word;
        } else if (!md_text_real(text, &values[meaning])) {
            return false;
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        atom->position[axis] = s->has[MD_POSITION + axis] ? values[MD_POSITION + axis] - f->origin[axis]
                                                          : values[MD_SCALED + axis] * f->box[axis];
        atom->velocity[axis] = values[MD_VELOCITY + axis];
        if (!(fabs(atom->position[axis]) < 1e99)) return md_fail("the atom is too far away");
    }
    return (strcmp(element, "X") == 0 || find_type(s, element, &atom->type)) &&
           md_check_type(&md.pair, atom->id, atom->type) &&
           (!s->has[MD_MASS] || take_mass(s, atom->type, values[MD_MASS])) && take_momentum(s, values, atom);
}

/* Ids key the random numbers, so each is used once. Those that start from 0 move up by one. */
static bool check_ids(start *s, md_record *atoms) {
    int64_t count = s->frame.atoms;
    qsort(atoms, count, sizeof *atoms, md_compare_ids);
    for (int64_t i = 0; i < count; i++)
        if (atoms[i].id < 0 || (i && atoms[i].id == atoms[i - 1].id))
            return md_fail("the id %lld is negative or used twice; leave the ids out to number the atoms anew",
                           (long long)atoms[i].id);
    if (count && atoms[0].id == 0)
        for (int64_t i = 0; i < count; i++) atoms[i].id++;
    s->last_id = count ? atoms[count - 1].id : 0;
    return true;
}

/* A free axis with no length gets that of the atoms. */
static void enclose(md_frame *f, md_record *atoms) {
    for (int axis = 0; axis < 3; axis++) {
        if (f->periodic[axis] || f->box[axis] != 0) continue;
        double low = f->atoms ? atoms[0].position[axis] : 0, high = low;
        for (int64_t i = 0; i < f->atoms; i++)
            low = fmin(low, atoms[i].position[axis]), high = fmax(high, atoms[i].position[axis]);
        for (int64_t i = 0; i < f->atoms; i++) atoms[i].position[axis] -= low;
        f->box[axis] = fmax(high - low, md_reach());
    }
}

static bool read_atoms(md_text *text, start *s) {
    md_frame *f = &s->frame;
    for (int c = 0; c < f->columns; c++) s->has[f->meaning[c]] = true;
    for (int axis = 0; axis < 3; axis++)
        if (!s->has[MD_POSITION + axis] && !s->has[MD_SCALED + axis])
            return md_fail("it has no positions along %c", "xyz"[axis]);
    memcpy(s->types, md.conditions.types, sizeof s->types);
    md_record *atoms = md_reserve(&record_space, 0, sizeof *atoms);
    for (int64_t i = 0; i < f->atoms; i++) {
        atoms = md_reserve(&record_space, i + 1, sizeof *atoms);
        atoms[i] = (md_record){.id = i + 1, .type = 1};
        if (!read_atom(text, s, &atoms[i])) return false;
    }
    for (int type = 0; type < MD_TYPE_SLOTS; type++) /* md.mass stays in charge where the file agrees with it */
        if (md.conditions.types[type].mass == 0 && s->types[type].mass == md_mass) s->types[type].mass = 0;
    text->number = 0; /* what follows is no one line's fault */
    enclose(f, atoms);
    return check_ids(s, atoms);
}

static bool read_header(md_text *text, md_frame *frame) {
    *frame = (md_frame){0};
    md_header_reader *read = strncmp(text->rest, "ITEM:", 5) == 0 ? md_read_dump_header : md_read_xyz_header;
    if (!read(text, frame)) return false;
    if (frame->atoms < 0 || frame->step < 0) return md_fail("its number of atoms or its step is negative");
    return md_check_atom_count(frame->atoms);
}

/* Passes over up to `most` frames, and counts them. */
static bool skip_frames(md_text *text, long most, long *count) {
    md_frame frame;
    for (*count = 0; *count < most && !md_text_ends(text); ++*count) {
        if (!read_header(text, &frame)) return false;
        for (int64_t i = 0; i < frame.atoms; i++)
            if (!md_text_line(text)) return false;
    }
    return !ferror(text->file);
}

static bool read_frame(md_text *text, long wanted, start *s) {
    long count = 0, index = wanted;
    if (wanted < 0) {
        if (!skip_frames(text, INT64_MAX, &count)) return false;
        index += count;
        text->number = 0;
        if (fseek(text->file, 0, SEEK_SET)) return md_fail("it must be a plain file");
    }
    if (index >= 0 && !skip_frames(text, index, &count)) return false;
    if (index < 0 || md_text_ends(text)) return md_fail("it has %ld frames, so there is no frame %ld", count, wanted);
    return read_header(text, &s->frame) && read_atoms(text, s);
}

static void deal_atoms(int64_t atoms) {
    for (int64_t first = 0; first < atoms; first += MD_CHUNK) {
        size_t count = atoms - first < MD_CHUNK ? (size_t)(atoms - first) : MD_CHUNK;
        md_record *records = (md_record *)md_reserve(&record_space, count, sizeof *records) + (md.rank ? 0 : first);
        MPI_Bcast(records, count * sizeof *records, MPI_BYTE, 0, md.comm);
        for (size_t i = 0; i < count; i++)
            if (md_owner(records[i].position) == md.rank) md_append(&records[i]);
    }
}

md_ok md_read_atoms(const char *path, long frame) {
    if (!md_agree(path || md_fail("reading atoms needs a path")) || !MD_SAME("the skin", md_skin)) return false;
    start s = {0};
    md_text text = {0};
    bool ok = md.rank || (md_text_open(&text, path) && read_frame(&text, frame, &s)) || md_text_blame(&text, path);
    md_text_close(&text);
    if (!md_agree(ok)) return false;
    MPI_Bcast(&s, sizeof s, MPI_BYTE, 0, md.comm);
    if (!md_reset(s.frame.box, s.frame.periodic, md_reach())) return false;
    memcpy(md.conditions.types, s.types, sizeof s.types);
    md.last_id = s.last_id, md_step = s.frame.step, md_time = s.frame.time;
    md.velocities_in_units = s.moving, md.named_by_file = s.named;
    deal_atoms(s.frame.atoms);
    return md_update();
}
