/* data_or_simulation.c - tells from its content whether an input that belongs to no sample is data. */
#include "dataset/ancestors.h"
#include "format/format.h"
#include "lang/sample_uses.h"
#include "source/columns.h"
#include <math.h>

/* How the names of a generator's records begin, in NanoAOD, ATLAS's formats and Delphes, and in lower case. */
static const char *const generator_prefixes[] = {"genpart",         "genjet",         "genmet",
                                                 "generator_",      "generator.",     "lhe",
                                                 "pileup_ntrueint", "truthparticles", "truthevents"};

/* CMS gives simulation this run number, unless it simulates the conditions of a real run. */
enum { SIMULATED_RUN = 1 };

static bool has_generator_record(barn_schema schema) {
    for (size_t i = 0; i < schema.count; i++)
        for (size_t k = 0; k < G_N_ELEMENTS(generator_prefixes); k++)
            if (g_ascii_strncasecmp(schema.fields[i].name, generator_prefixes[k], strlen(generator_prefixes[k])) == 0)
                return true;
    return false;
}

static bool states_generated(barn_dataset *dataset, size_t input, barn_source *source) {
    g_auto(barn_arena) arena = {0};
    const barn_ledger *ledger = barn_input_ledger_read(dataset, input, source, &arena, &(barn_error){0});
    return ledger && ledger->count && (ledger->ancestors->stated_events > 0 || isfinite(ledger->ancestors->stated_sum));
}

/* That of the first event; infinite if there is none, and NaN if events are not numbered as CMS does it. */
static double first_run(barn_source *source) {
    barn_error ignored;
    size_t column;
    if (source->info.partitions < 0 || !barn_source_find(source, "luminosityBlock", &column, NULL) ||
        !barn_source_find(source, "run", &column, NULL))
        return NAN;
    const barn_field *field = &source->info.schema.fields[column];
    if (field->depth > 0 || field->type == BARN_STRING) return NAN;
    g_autoptr(barn_reader) reader = barn_reader_new(source, &column, 1, &ignored);
    barn_partition partition;
    for (uint64_t index = 0; reader && barn_reader_seek(reader, index, &partition, &ignored); index++) {
        if (!partition.exists) return INFINITY;
        if (partition.rows == 0) continue;
        barn_column runs;
        double run;
        bool is_read = barn_reader_read(reader, 0, &(barn_rows){.count = 1}, &runs, &ignored) &&
                       barn_values_widen(runs.values, runs.type, 1, &run, BARN_F64, &ignored);
        return is_read ? run : NAN;
    }
    return NAN;
}

const barn_sample *barn_dataset_stand_in(barn_dataset *dataset, size_t input, barn_source *source) {
    static const barn_constant yes[] = {{"is_data", BARN_BOOL, .integer = true},
                                        {BARN_SCALE_CONSTANT, BARN_F64, .number = 1}};
    static const barn_constant no[] = {{"is_data", BARN_BOOL, .integer = false},
                                       {BARN_SCALE_CONSTANT, BARN_F64, .number = 1}};
    static const barn_sample data = {.is_data = true, .constants = yes, .constant_count = G_N_ELEMENTS(yes)};
    static const barn_sample simulation = {.constants = no, .constant_count = G_N_ELEMENTS(no)};
    bool is_les_houches = source->file && g_str_equal(source->file->format, "LHE");
    if (is_les_houches || has_generator_record(source->info.schema) || states_generated(dataset, input, source))
        return &simulation;
    double run = first_run(source);
    bool is_recorded = run > SIMULATED_RUN;
    /* Some ntuples give data a weight of 1 under the generator's name. */
    if (barn_source_find(source, "genWeight", &(size_t){0}, NULL))
        return is_recorded && isfinite(run) ? NULL : &simulation;
    if (is_recorded) return &data;
    return run == SIMULATED_RUN ? &simulation : NULL;
}
