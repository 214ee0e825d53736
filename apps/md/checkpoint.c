/* checkpoint.c - saving a simulation, and restarting it on any number of ranks.
 *
 *     header | additions | a table's energies, then its forces | another potential's samples |
 *     one md_record an atom, in any order | CRC-32 of all before it
 *
 * Additions that a version lacks count as zeros. Numbers are in the writer's byte order.
 * Nothing in the file depends on the layout. */
#include "internal.h"
#include <barn/output.h>
#include <errno.h>
#include <sys/stat.h>
#include <zlib.h>

#define MAGIC "barn-md\n"
enum { VERSION = 3 };

/* Every field is a multiple of eight bytes, so there is no padding. */
typedef struct {
    char magic[8];
    int64_t version, atoms, last_id, step;
    double time, dt, mass, skin, box[3];
    int64_t periodic[3];
    int64_t pair_kind, points;
    double cutoff, epsilon, sigma, r_min;
    int64_t own_integrator, own_boundary;
    /* The additions of version 2. */
    md_conditions conditions;
    int64_t shifted, sample_count;
    md_eam_shape eam;
    /* That of version 3. */
    char snapshot_ending[MD_ENDING_SIZE];
} header;

enum { FIRST_HEADER_SIZE = offsetof(header, conditions) };
static const size_t header_sizes[VERSION] = {FIRST_HEADER_SIZE, offsetof(header, snapshot_ending), sizeof(header)};

typedef struct {
    FILE *file;
    uLong crc;
} stream;

static md_buffer chunk_space;

static bool is_finite(const md_record *atom) {
    const double *x = atom->position, *v = atom->velocity;
    return isfinite(x[0] + x[1] + x[2] + v[0] + v[1] + v[2]);
}

/* --- Writing --- */

/* A failed write sticks to the stream, and the commit reports it. */
static void put(stream *out, const void *bytes, size_t size) {
    if (!size) return;
    out->crc = crc32_z(out->crc, bytes, size);
    fwrite(bytes, 1, size, out->file);
}

static void put_header(stream *out, int64_t atoms) {
    const md_pair *p = &md.pair;
    header h = {.version = VERSION, .atoms = atoms, .last_id = md.last_id, .step = md_step, .time = md_time};
    memcpy(h.magic, MAGIC, sizeof h.magic);
    h.dt = md_dt, h.mass = md_mass, h.skin = md_skin;
    for (int axis = 0; axis < 3; axis++) h.box[axis] = md.domain.box[axis], h.periodic[axis] = md.domain.periodic[axis];
    h.pair_kind = p->kind, h.points = p->points;
    h.cutoff = p->cutoff, h.epsilon = p->epsilon, h.sigma = p->sigma, h.r_min = p->r_min;
    h.own_integrator = md.before_forces != NULL, h.own_boundary = md.boundary != NULL;
    h.conditions = md.conditions, h.shifted = p->shifted, h.sample_count = p->sample_count, h.eam = p->eam;
    snprintf(h.snapshot_ending, sizeof h.snapshot_ending, "%s", md_snapshot_ending());
    put(out, &h, sizeof h);
    put(out, p->energy, p->points * sizeof(double));
    put(out, p->force, p->points * sizeof(double));
    put(out, p->samples, p->sample_count * sizeof(double));
}

static bool put_atoms(const md_atoms *atoms, void *out) {
    md_record *records = md_reserve(&chunk_space, MD_CHUNK, sizeof *records);
    for (size_t first = 0, count; first < atoms->count; first += count) {
        for (count = 0; count < MD_CHUNK && first + count < atoms->count; count++) {
            records[count] = md_record_at(atoms, first + count);
            if (!is_finite(&records[count])) /* a ruined state must not replace the last good one */
                return md_fail("atom %lld is lost at step %ld, so no checkpoint was written",
                               (long long)records[count].id, md_step);
        }
        put(out, records, count * sizeof *records);
    }
    return true;
}

/* A slip in the name must not cost a snapshot or a script. */
static bool check_replaceable(const char *path) {
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size) return true;
    FILE *file = fopen(path, "rb");
    if (!file) return md_fail("cannot tell whether '%s' is a checkpoint: %s", path, strerror(errno));
    char magic[sizeof MAGIC - 1];
    bool ours = fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, MAGIC, sizeof magic) == 0;
    fclose(file);
    return ours ||
           md_fail("'%s' holds data that a checkpoint may not replace; remove it, or choose another name", path);
}

md_ok md_checkpoint(const char *path) {
    if (!md_agree(path || md_fail("a checkpoint needs a path")) || !path) return false;
    if (!md_agree(md.rank || check_replaceable(path)) || !md_update()) return false;
    int64_t atoms = md.atoms.count;
    MPI_Allreduce(MPI_IN_PLACE, &atoms, 1, MPI_INT64_T, MPI_SUM, md.comm);
    barn_error error = {0};
    barn_output *output = md.rank ? NULL : barn_output_open(path, BARN_OUTPUT_DURABLE, &error);
    if (!md_agree(md.rank || output || md_fail("%s", error.message))) return false;
    stream out = {.file = output ? barn_output_file(output) : NULL};
    if (output) put_header(&out, atoms);
    bool ok = md_gather(put_atoms, &out);
    if (output) {
        uint32_t crc = out.crc;
        put(&out, &crc, sizeof crc);
        ok = ok && (barn_output_commit(output, &error) || md_fail("%s", error.message));
        barn_output_close(output);
    }
    return md_agree(ok);
}

/* --- Reading: rank 0 checks the whole file before any rank gives up its atoms. --- */

static bool get(stream *in, void *bytes, size_t size) {
    if (fread(bytes, 1, size, in->file) != size)
        return md_fail("%s", ferror(in->file) ? strerror(errno) : "it is damaged: it ends too soon");
    in->crc = crc32_z(in->crc, bytes, size);
    return true;
}

static bool get_header(stream *in, header *h) {
    struct stat status;
    if (fstat(fileno(in->file), &status)) return md_fail("%s", strerror(errno));
    bool whole = get(in, h, FIRST_HEADER_SIZE);
    if (ferror(in->file)) return false;
    if (memcmp(h->magic, MAGIC, sizeof h->magic) != 0) return md_fail("it is not a checkpoint");
    if (!whole) return false;
    if (h->version < 1 || h->version > VERSION)
        return md_fail("it has the format version %lld, and this program reads versions 1 to %d", (long long)h->version,
                       VERSION);
    size_t header_size = header_sizes[h->version - 1];
    if (!get(in, (char *)h + FIRST_HEADER_SIZE, header_size - FIRST_HEADER_SIZE)) return false;
    if (h->atoms < 0 || h->points < 0 || h->points > MD_MAX_TABLE || h->sample_count < 0 ||
        h->sample_count > MD_MAX_SAMPLES)
        return md_fail("it is damaged: bad counts");
    double size = header_size + (2.0 * h->points + h->sample_count) * sizeof(double) +
                  (double)h->atoms * sizeof(md_record) + sizeof(uint32_t);
    return size == (double)status.st_size ||
           md_fail("it is damaged: it has %lld bytes where its header calls for %.0f", (long long)status.st_size, size);
}

static size_t chunk_at(const header *h, int64_t first) {
    return h->atoms - first < MD_CHUNK ? (size_t)(h->atoms - first) : MD_CHUNK;
}

/* Reads to the end, and returns to the first atom. */
static bool verify_atoms(stream *in, const header *h) {
    const md_pair pair = {.kind = (md_pair_kind)h->pair_kind, .eam = h->eam};
    md_record *records = md_reserve(&chunk_space, MD_CHUNK, sizeof *records);
    long start = ftell(in->file);
    bool finite = true, known = true;
    for (int64_t first = 0; first < h->atoms; first += MD_CHUNK) {
        if (!get(in, records, chunk_at(h, first) * sizeof *records)) return false;
        for (size_t i = 0; i < chunk_at(h, first); i++) {
            finite &= is_finite(&records[i]);
            known &= md_check_type(&pair, records[i].id, records[i].type);
        }
    }
    uint32_t computed = in->crc, stored;
    if (!get(in, &stored, sizeof stored)) return false;
    if (stored != computed) return md_fail("it is damaged: its checksum does not match");
    if (!finite) return md_fail("it is damaged: an atom is not at a finite place or speed");
    if (!known) return md_fail("it is damaged: an atom has a type that its potential lacks");
    return fseek(in->file, start, SEEK_SET) == 0 || md_fail("%s", strerror(errno));
}

static md_pair pair_of(const header *h, const double *samples) {
    return (md_pair){.kind = (md_pair_kind)h->pair_kind,
                     .cutoff = h->cutoff,
                     .epsilon = h->epsilon,
                     .sigma = h->sigma,
                     .r_min = h->r_min,
                     .points = h->pair_kind == MD_TABLE ? h->points : 0,
                     .energy = samples,
                     .force = samples + h->points,
                     .shifted = h->shifted,
                     .samples = samples + 2 * h->points,
                     .sample_count = h->pair_kind >= MD_MIXTURE ? h->sample_count : 0,
                     .eam = h->eam,
                     .function = h->pair_kind == MD_FUNCTION ? md.pair.function : NULL};
}

static bool check_usable(const header *h, const md_pair *pair) {
    if (h->pair_kind < 0 || h->pair_kind > MD_EAM || h->step < 0 || h->last_id < 0 || h->last_id > INT64_MAX / 2 ||
        h->snapshot_ending[MD_ENDING_SIZE - 1])
        return md_fail("it is damaged: its header makes no sense");
    if (*h->snapshot_ending && !md_check_ending(h->snapshot_ending)) return false;
    const char *missing = NULL;
    if (pair->kind == MD_FUNCTION && !pair->function)
        missing = "potential";
    else if (h->own_integrator && !md.before_forces)
        missing = "integrator";
    else if (h->own_boundary && !md.boundary)
        missing = "boundary";
    if (missing) return md_fail("it was run with the user's own %s; set that again first", missing);
    return md_check_pair(pair) && md_check_conditions(&h->conditions) && md_check_positive("dt", h->dt) &&
           md_check_positive("mass", h->mass) && md_check_positive("skin", h->skin) && md_check_atom_count(h->atoms);
}

static bool deal_atoms(stream *in, const header *h) {
    md_record *records = md_reserve(&chunk_space, MD_CHUNK, sizeof *records);
    for (int64_t first = 0; first < h->atoms; first += MD_CHUNK) {
        size_t count = chunk_at(h, first);
        if (!md_agree(md.rank || get(in, records, count * sizeof *records))) return false;
        MPI_Bcast(records, count * sizeof *records, MPI_BYTE, 0, md.comm);
        for (size_t i = 0; i < count; i++)
            if (md_owner(records[i].position) == md.rank) md_append(&records[i]);
    }
    return true;
}

static bool load(stream *in) {
    static md_buffer table_space;
    header h = {0};
    if (!md_agree(md.rank || get_header(in, &h))) return false;
    MPI_Bcast(&h, sizeof h, MPI_BYTE, 0, md.comm);
    size_t count = 2 * h.points + h.sample_count;
    double *samples = md_reserve(&table_space, count, sizeof *samples);
    if (!md_agree(md.rank || (get(in, samples, count * sizeof *samples) && verify_atoms(in, &h)))) return false;
    MPI_Bcast(samples, count, MPI_DOUBLE, 0, md.comm);
    md_pair pair = pair_of(&h, samples);
    if (!md_agree(check_usable(&h, &pair)) ||
        !md_reset(h.box, (bool[]){h.periodic[0], h.periodic[1], h.periodic[2]}, h.cutoff + h.skin))
        return false;
    md_set_pair(&pair);
    md_inherit_ending(h.snapshot_ending);
    md.conditions = h.conditions;
    md.last_id = h.last_id, md_step = h.step, md_time = h.time;
    md_dt = h.dt, md_mass = h.mass, md_skin = h.skin;
    return deal_atoms(in, &h) && md_update();
}

md_ok md_restart(const char *path) {
    if (!md_agree(path || md_fail("a restart needs a path"))) return false;
    stream in = {0};
    bool ok = md_agree(md.rank || (in.file = fopen(path, "rb")) || md_fail("%s", strerror(errno))) && load(&in);
    if (in.file) fclose(in.file);
    if (ok) {
        md_inherit_prefix(path);
        return true;
    }
    char cause[512];
    snprintf(cause, sizeof cause, "%s", md_error());
    return md_fail("cannot restart from '%s': %s", path, cause);
}
