/* snapshot.c - the atoms as a barn table, or in the format that the file's ending names. */
#include "frame.h"
#include <barn/guard.h>
#include <barn/output.h>
#include <barn/writer.h>
#include <stdlib.h>
#include <strings.h>

static const barn_field fields[MD_COLUMNS] = {
    {.name = "x", .type = BARN_F64},  {.name = "y", .type = BARN_F64},    {.name = "z", .type = BARN_F64},
    {.name = "vx", .type = BARN_F64}, {.name = "vy", .type = BARN_F64},   {.name = "vz", .type = BARN_F64},
    {.name = "id", .type = BARN_I64}, {.name = "type", .type = BARN_I64}, {.name = "fx", .type = BARN_F64},
    {.name = "fy", .type = BARN_F64}, {.name = "fz", .type = BARN_F64},   {.name = "ke", .type = BARN_F64},
    {.name = "pe", .type = BARN_F64},
};

typedef struct {
    barn_writer *writer;
    barn_error error;
} snapshot;

static bool append(const md_atoms *chunk, void *context) {
    snapshot *out = context;
    barn_column columns[MD_COLUMNS];
    for (int c = 0; c < MD_COLUMNS; c++)
        columns[c] = (barn_column){.type = fields[c].type, .rows = chunk->count, .values = md_column(chunk, c)};
    barn_batch batch = {.rows = chunk->count, .schema = {MD_COLUMNS, fields}, .columns = columns};
    return barn_writer_append(out->writer, &batch, &out->error);
}

static bool start(snapshot *out, const char *path) {
    /* The low bits of positions and velocities are noise, and do not repay compression. */
    out->writer = barn_writer_open(path, &(barn_writer_options){.compression = "none"}, &out->error);
    const double *box = md.domain.box;
    char step[32], time[32], lengths[96];
    snprintf(step, sizeof step, "%ld", md_step);
    snprintf(time, sizeof time, "%.17g", md_time);
    snprintf(lengths, sizeof lengths, "%.17g %.17g %.17g", box[0], box[1], box[2]);
    return out->writer && barn_writer_set_attribute(out->writer, NULL, "step", step, &out->error) &&
           barn_writer_set_attribute(out->writer, NULL, "time", time, &out->error) &&
           barn_writer_set_attribute(out->writer, NULL, "box", lengths, &out->error);
}

static bool write_table(const char *path) {
    snapshot out = {0};
    bool ok = md_agree(md.rank || start(&out, path) || md_fail("%s", out.error.message));
    if (ok) {
        ok = md_gather(append, &out) && (md.rank || barn_writer_commit(out.writer, &out.error));
        ok = md_agree(ok || md_fail("%s", out.error.message));
    }
    if (out.writer) barn_writer_close(out.writer);
    return ok;
}

/* --- Text. Other programs know an atom by its line, so rank 0 puts the atoms in the order of their ids. --- */

static md_buffer rows;

static bool collect(const md_atoms *chunk, void *context) {
    size_t *count = context;
    md_row *all = md_reserve(&rows, *count + chunk->count, sizeof *all);
    for (size_t i = 0; i < chunk->count; i++)
        all[(*count)++] =
            (md_row){md_record_at(chunk, i), {chunk->fx[i], chunk->fy[i], chunk->fz[i]}, chunk->ke[i], chunk->pe[i]};
    return true;
}

static bool write_text(const char *path, md_frame_writer *write) {
    size_t count = 0;
    md_gather(collect, &count);
    if (md.rank) return md_agree(true);
    qsort(rows.data, count, sizeof(md_row), md_compare_ids);
    barn_error error = {0};
    barn_output *output = barn_output_open(path, BARN_OUTPUT_ROWS, &error);
    if (output) write(barn_output_file(output), rows.data, count);
    bool ok = output && barn_output_commit(output, &error);
    if (output) barn_output_close(output);
    return md_agree(ok || md_fail("%s", error.message));
}

/* --- Endings --- */

typedef struct {
    const char *ending;
    md_frame_writer *write; /* NULL for a table */
} format;

static const format *find_format(const char *ending) {
    static const format formats[] = {{"h5", NULL},
                                     {"hdf5", NULL},
                                     {"xyz", md_write_xyz},
                                     {"extxyz", md_write_xyz},
                                     {"dump", md_write_dump},
                                     {"lammpstrj", md_write_dump}};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (strcasecmp(ending, formats[i].ending) == 0) return &formats[i];
    md_fail("a snapshot ends in h5 or hdf5 (a table), xyz or extxyz (extended XYZ), or dump or lammpstrj (LAMMPS), "
            "not in '%s'",
            ending);
    return NULL;
}

bool md_check_ending(const char *ending) { return find_format(ending) != NULL; }

md_ok md_snapshot(const char *path) {
    if (!md_agree(path || md_fail("a snapshot needs a path")) || !path) return false;
    const char *dot = strrchr(path, '.');
    const format *chosen = find_format(dot && !strchr(dot, '/') ? dot + 1 : "h5");
    if (!md_agree(chosen) || !chosen || !MD_SAME("the snapshot's format", chosen->write != NULL) || !md_update())
        return false;
    if (!md_agree(md.rank || barn_guard_check(NULL, path, BARN_GUARD_ROWS, NULL) ||
                  md_fail("'%s' holds data that a snapshot may not replace; remove it, or choose another name", path)))
        return false;
    md_particles();
    return chosen->write ? write_text(path, chosen->write) : write_table(path);
}
