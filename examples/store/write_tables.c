/* write_tables.c - a program of your own writes events as HDF5 tables, which it ties together by an id column.
 *
 *   cc write_tables.c -o write_tables $(pkg-config --cflags --libs barn) && ./write_tables hits.h5
 *   barn import hits.h5 --to /store/hits */
#include <barn/writer.h>
#include <stdio.h>

static bool write_event(barn_writer *writer, int64_t event, barn_error *err) {
    int64_t ids[3] = {event, event, event};
    float energies[3] = {0.5F, 1.5F, 4}, positions[3][2] = {{0, 1}, {2, 3}, {4, 5}};
    size_t hits = event % 4;
    barn_table_column info[] = {{"event", BARN_I64, 1, 0, &event}};
    barn_table_column hit[] = {{"event", BARN_I64, hits, 0, ids},
                               {"energy", BARN_F32, hits, 0, energies},
                               {"xy", BARN_F32, hits, 2, positions}};
    return barn_writer_append_table(writer, "Info", info, 1, err) &&
           barn_writer_append_table(writer, "Hit", hit, 3, err);
}

int main(int argc, char **argv) {
    barn_error err;
    barn_writer *writer = barn_writer_open(argc > 1 ? argv[1] : "hits.h5", NULL, &err);
    bool ok = writer && barn_writer_set_attribute(writer, "Hit", "units", "GeV, cm", &err);
    for (int64_t event = 0; ok && event < 1000; event++) ok = write_event(writer, event, &err);
    ok = ok && barn_writer_commit(writer, &err);
    barn_writer_close(writer);
    if (!ok) fprintf(stderr, "%s\n", err.message);
    return !ok;
}
