/* samples.c - reads a file of samples. JSON is YAML too, so one parser serves both.
 *
 *   luminosity: 3378            # in 1/pb
 *   weight: genWeight           # for every simulated sample that names none of its own
 *   sum_of_weights: events      # likewise
 *   samples:                    # by name, or a list whose items have a `name`
 *     ttbar: {files: [...], cross_section: 729.84, any_key: 1}
 *     data:  {files: [...], is_data: true}
 *   uncertainties: {...}        # see result/described/description.h */
#include "dataset/described.h"
#include "dataset/sample_joins.h"
#include "dataset/totals.h"
#include "dataset/yaml_file.h"
#include "result/described/description.h"
#include "result/state.h"
#include <math.h>

enum { MAX_NESTING = 16, MAX_KEYS = 1000 };

typedef struct {
    barn_dataset *dataset; /* NULL where the file only describes a result */
    barn_result *described;
    const char *path, *directory;
    yaml_document_t document;
    GHashTable *names;
    double luminosity;
    const char *weight_column;
    const yaml_node_t *sum_of_weights; /* or NULL */
    json_object *uncertainties;        /* or NULL */
    barn_result *listed;               /* the samples so far, with no outputs */
} samples_file;

typedef struct {
    barn_sample sample;
    GArray *constants;
    GHashTable *keys; /* seen so far, in their standard spelling */
    const yaml_node_t *files;
    barn_sample_joins joins;
    bool has_weight;
    unsigned merges;
} draft;

G_GNUC_PRINTF(4, 5)
static bool refuse(const samples_file *file, const yaml_node_t *node, barn_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return barn_fail(err, BARN_ERROR_FORMAT, "%s:%zu: %s", file->path, node->start_mark.line + 1, text);
}

static const yaml_node_t *node_at(samples_file *file, int id) { return yaml_document_get_node(&file->document, id); }

static const char *text_of(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

/* `words` are in lower case, each between bars. */
static bool is_one_of(const char *text, const char *words) {
    g_autofree char *barred = g_strdup_printf("|%s|", text);
    g_autofree char *lower = g_ascii_strdown(barred, -1);
    return !strchr(text, '|') && strstr(words, lower);
}

static bool is_null(const yaml_node_t *node) {
    return text_of(node) && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && is_one_of(text_of(node), "||~|null|");
}

/* A misspelt key would become a free one without a word, so the spellings in use all count. */
static const char *standard_key(const char *key) {
    static const char *const spellings[][2] = {
        {"luminosity", "|luminosity|lumi|"},
        {"samples", "|samples|"},
        {"name", "|name|"},
        {"files", "|files|file|"},
        {"friends", "|friends|friend|"},
        {"friend_key", "|friend_key|friend-key|friend key|friend_keys|friends_key|"},
        {"unique", "|unique|"},
        {"is_data", "|is_data|is-data|isdata|data|"},
        {"is_signal", "|is_signal|is-signal|issignal|"},
        {"color", "|color|colour|"},
        {"variation_of", "|variation_of|variation-of|variation of|variationof|"},
        {"uncertainties", "|uncertainties|"},
        {"cross_section", "|cross_section|cross-section|cross section|crosssection|xsec|xsection|xs|"},
        {"weight", "|weight|generator_weight|generator-weight|gen_weight|genweight|"},
        {"sum_of_weights", "|sum_of_weights|sum-of-weights|sum of weights|sumofweights|sum_weights|sumweights|sumw|"},
        {"k_factor", "|k_factor|k-factor|k factor|kfactor|"},
        {"filter_efficiency", "|filter_efficiency|filter-efficiency|filter efficiency|filterefficiency|filter_eff|"
                              "filtereff|genfilteff|"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (is_one_of(key, spellings[i][1])) return spellings[i][0];
    return key;
}

const barn_constant *barn_sample_key(const barn_sample *sample, const char *key) {
    for (size_t i = 0; i < sample->constant_count; i++)
        if (strcmp(standard_key(sample->constants[i].key), key) == 0) return &sample->constants[i];
    return NULL;
}

/* One letter more, less or changed, or two swapped, after the first. A digit makes another key, as in `weight2`. */
static bool is_slip_of(const char *typed, const char *key) {
    size_t same = 0;
    while (typed[same] && typed[same] == key[same]) same++;
    typed += same, key += same;
    if (same == 0 || g_ascii_isdigit(*typed)) return false;
    if ((*typed && g_str_equal(typed + 1, key)) || (*key && g_str_equal(typed, key + 1))) return true;
    if (!*typed || !*key) return false;
    return g_str_equal(typed + 1, key + 1) ||
           (typed[0] == key[1] && typed[1] == key[0] && g_str_equal(typed + 2, key + 2));
}

/* The key that a free one was surely meant to be, or NULL. */
static const char *meant_key(const char *spelt) {
    static const char *const keys[] = {
        "weight",    "luminosity",   "is_data", "k_factor", "sum_of_weights", "filter_efficiency",
        "is_signal", "variation_of", "unique",  "friends"};
    if (standard_key(spelt) != spelt) return NULL;
    if (is_one_of(spelt, "|weight_column|weight_branch|weight_name|gen_weights|genweights|generator_weights|"))
        return "weight";
    g_autofree char *lower = g_strdelimit(g_ascii_strdown(spelt, -1), "- ", '_');
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (is_slip_of(lower, keys[i])) return keys[i];
    return NULL;
}

static barn_constant constant_of(const char *key, const yaml_node_t *node) {
    const char *text = text_of(node);
    if (node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE) return (barn_constant){key, BARN_STRING, .text = text};
    if (is_one_of(text, "|true|yes|false|no|"))
        return (barn_constant){key, BARN_BOOL, .integer = is_one_of(text, "|true|yes|")};
    gint64 integer = 0;
    if (g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &integer, NULL))
        return (barn_constant){key, BARN_I64, .integer = integer};
    char *end = NULL;
    double number = g_ascii_strtod(text, &end);
    if (end != text && *end == 0 && isfinite(number)) return (barn_constant){key, BARN_F64, .number = number};
    return (barn_constant){key, BARN_STRING, .text = text};
}

static bool read_amount(const samples_file *file, const yaml_node_t *node, const char *what, double *amount,
                        barn_error *err) {
    const char *text = text_of(node);
    char *end = NULL;
    *amount = text ? g_ascii_strtod(text, &end) : NAN;
    return (text && end != text && *end == 0 && isfinite(*amount) && *amount >= 0) ||
           refuse(file, node, err, "%s must be a plain number that is not negative, not '%s'", what,
                  text ? text : "[...]");
}

static bool read_text(const samples_file *file, const yaml_node_t *node, const char *key, const char **text,
                      barn_error *err) {
    *text = is_null(node) ? NULL : text_of(node);
    return text_of(node) || refuse(file, node, err, "'%s' must be a name", key);
}

static bool check_scaling(const samples_file *file, const char *key, barn_constant constant, const yaml_node_t *node,
                          barn_error *err) {
    double number = constant.type == BARN_I64 ? (double)constant.integer : constant.number;
    if (strcmp(key, "k_factor") == 0)
        return number > 0 || refuse(file, node, err, "'%s' must be a plain number above 0", constant.key);
    if (strcmp(key, "filter_efficiency") == 0)
        return (number > 0 && number <= 1) ||
               refuse(file, node, err, "'%s' must be a plain number above 0 and up to 1", constant.key);
    bool is_name = constant.type == BARN_STRING && (g_ascii_isalpha(*constant.text) || *constant.text == '_');
    return strcmp(key, "sum_of_weights") != 0 || number != 0 || is_name ||
           refuse(file, node, err, "'%s' must be a plain number other than 0, 'events', TREE.COLUMN or HISTOGRAM[BIN]",
                  constant.key);
}

static bool read_key(samples_file *file, draft *d, const char *spelt, const yaml_node_t *value, barn_error *err) {
    const char *key = standard_key(spelt);
    if (strcmp(key, "files") == 0) return (d->files = value) != NULL;
    if (strcmp(key, "name") == 0) return d->sample.name || read_text(file, value, key, &d->sample.name, err);
    if (strcmp(key, "weight") == 0) return d->has_weight = read_text(file, value, key, &d->sample.weight_column, err);
    if (is_null(value) && strcmp(key, "color") == 0 && !*text_of(value))
        return refuse(file, value, err, "'%s' has no value; a # starts a comment, so put the colour in quotes", spelt);
    if (is_null(value) || barn_sample_joins_take(&d->joins, key, value)) return true;
    if (!text_of(value)) return refuse(file, value, err, "'%s' must be a number, a text, true or false", spelt);
    barn_constant constant = constant_of(spelt, value);
    if (!check_scaling(file, key, constant, value, err)) return false;
    if (strcmp(key, "is_signal") == 0 && constant.type != BARN_BOOL && constant.type != BARN_I64)
        return refuse(file, value, err, "'%s' must be true or false", spelt);
    if (strcmp(key, "variation_of") == 0) constant = (barn_constant){spelt, BARN_STRING, .text = text_of(value)};
    if (strcmp(key, "is_data") == 0) {
        d->sample.is_data = constant.integer;
        return constant.type == BARN_BOOL || refuse(file, value, err, "'%s' must be true or false", spelt);
    }
    /* The two amounts become constants under their standard names later. */
    if (strcmp(key, spelt) != 0 || !is_one_of(key, "|cross_section|luminosity|"))
        g_array_append_val(d->constants, constant);
    if (strcmp(key, "cross_section") == 0)
        return read_amount(file, value, "the cross-section, in pb,", &d->sample.cross_section, err);
    return strcmp(key, "luminosity") != 0 ||
           read_amount(file, value, "the luminosity, in 1/pb,", &d->sample.luminosity, err);
}

/* Within braces a comma ends a value, and what follows it becomes a key with none. */
static bool check_pair(const samples_file *file, const yaml_node_t *mapping, const yaml_node_t *key,
                       const yaml_node_t *value, barn_error *err) {
    const char *spelt = text_of(key), *meant = meant_key(spelt);
    if (mapping->data.mapping.style == YAML_FLOW_MAPPING_STYLE && is_null(value) && !*text_of(value))
        return refuse(file, key, err,
                      "'%s' is a key with no value; write a list as [a, b], a number without commas, a text with "
                      "commas in quotes, and a space after each colon",
                      spelt);
    return !meant || refuse(file, key, err, "'%s' would have no effect; write '%s', or a name that is less like it",
                            spelt, meant);
}

/* A sample's own keys come first, and then those that YAML's `<<: *other` brings and that it lacks. */
static bool read_keys(samples_file *file, draft *d, const yaml_node_t *node, barn_error *err) {
    if (node->type != YAML_MAPPING_NODE)
        return refuse(file, node, err, "a sample must be keys with values, such as 'files:'");
    const yaml_node_t *merged = NULL;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = node_at(file, pair->key), *value = node_at(file, pair->value);
        const char *spelt = text_of(key);
        if (!spelt || g_hash_table_size(d->keys) == MAX_KEYS)
            return refuse(file, key, err, "a sample has up to %d keys, each a name", MAX_KEYS);
        if (!check_pair(file, node, key, value, err)) return false;
        if (strcmp(spelt, "<<") == 0 && merged) return refuse(file, key, err, "'<<' is given twice");
        if (strcmp(spelt, "<<") == 0)
            merged = value;
        else if (g_hash_table_add(d->keys, (char *)standard_key(spelt))) {
            if (!read_key(file, d, spelt, value, err)) return false;
        } else if (d->merges == 0)
            return refuse(file, key, err, "'%s' is given twice", standard_key(spelt));
    }
    if (merged && ++d->merges > MAX_NESTING) return refuse(file, node, err, "'<<' is nested too deeply");
    return !merged || read_keys(file, d, merged, err);
}

/* Lists the sample, and gives its description to the result that has one of that name. */
static bool describe(const samples_file *file, const draft *d, const yaml_node_t *node, barn_error *err) {
    const char *name = d->sample.name;
    if (!name || !*name) return refuse(file, node, err, "the sample has no name");
    if (!g_hash_table_add(file->names, (char *)name))
        return refuse(file, node, err, "there are two samples named '%s'", name);
    barn_result *known = file->described ? barn_named_find(&file->described->samples, name) : NULL;
    if (file->described && !known && !d->files) return refuse(file, node, err, "the result has no sample '%s'", name);
    barn_sample_info info = known ? known->info : (barn_sample_info){.is_data = d->sample.is_data};
    barn_sample_describe(
        &(barn_sample){.constants = (const barn_constant *)d->constants->data, .constant_count = d->constants->len},
        &info);
    if (info.variation_of && (!info.variation || !*info.variation))
        return refuse(file, node, err, "the sample '%s' needs the name of its variation, such as 'variation: %s_up'",
                      name, name);
    if (info.is_data && info.is_signal)
        return refuse(file, node, err, "the sample '%s' is both data and signal; leave one out", name);
    if (!barn_result_book_sample(file->listed, name, &info, err)) return false;
    if (known) barn_sample_set_description(known, &info);
    return true;
}

static bool complete(const samples_file *file, draft *d, const yaml_node_t *node, barn_error *err) {
    barn_sample *sample = &d->sample;
    if (!d->files) return refuse(file, node, err, "the sample '%s' has no 'files'", sample->name);
    if (!sample->is_data && isnan(sample->cross_section) != isnan(sample->luminosity))
        return refuse(file, node, err,
                      isnan(sample->luminosity)
                          ? "the sample '%s' has a cross-section, but the file gives no 'luminosity'"
                          : "the sample '%s' needs a 'cross_section' in pb, or 'is_data: true'",
                      sample->name);
    if (!d->has_weight && !sample->is_data) sample->weight_column = file->weight_column;
    const barn_constant standard[] = {{"name", BARN_STRING, .text = sample->name},
                                      {"is_data", BARN_BOOL, .integer = sample->is_data},
                                      {"cross_section", BARN_F64, .number = sample->cross_section},
                                      {"luminosity", BARN_F64, .number = sample->luminosity}};
    g_array_append_vals(d->constants, standard, G_N_ELEMENTS(standard));
    if (file->uncertainties) {
        barn_constant all = {BARN_UNCERTAINTIES_CONSTANT, BARN_STRING, .text = json_print(file->uncertainties)};
        g_array_append_val(d->constants, all);
    }
    sample->constants = (const barn_constant *)d->constants->data;
    sample->constant_count = d->constants->len;
    return true;
}

static bool add_file(samples_file *file, const barn_sample *sample, const yaml_node_t *node, barn_error *err) {
    if (!text_of(node) || is_null(node)) return refuse(file, node, err, "'files' must be a path or a list of paths");
    return barn_dataset_add_to_sample(file->dataset, text_of(node), file->directory, sample, err) ||
           barn_error_prefix(err, "%s:%zu", file->path, node->start_mark.line + 1);
}

static bool add_files(samples_file *file, const barn_sample *sample, const yaml_node_t *node, barn_error *err) {
    if (node->type != YAML_SEQUENCE_NODE) return add_file(file, sample, node, err);
    const yaml_node_item_t *first = node->data.sequence.items.start, *end = node->data.sequence.items.top;
    for (const yaml_node_item_t *item = first; item < end; item++)
        if (!add_file(file, sample, node_at(file, *item), err)) return false;
    return first < end || refuse(file, node, err, "the sample '%s' has no files", sample->name);
}

static bool read_sample(samples_file *file, const char *name, const yaml_node_t *node, barn_error *err) {
    g_autoptr(GArray) constants = g_array_new(false, false, sizeof(barn_constant));
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    draft d = {{.name = name, .cross_section = NAN, .luminosity = file->luminosity}, constants, .keys = keys};
    if (!read_keys(file, &d, node, err) || !describe(file, &d, node, err)) return false;
    if (!file->dataset) return true;
    bool inherits = file->sum_of_weights && !g_hash_table_contains(keys, "sum_of_weights");
    if ((inherits && !read_key(file, &d, "sum_of_weights", file->sum_of_weights, err)) ||
        !complete(file, &d, node, err))
        return false;
    const barn_sample *sample = barn_dataset_copy_sample(file->dataset, &d.sample);
    size_t first = barn_dataset_size(file->dataset);
    return add_files(file, sample, d.files, err) &&
           (barn_sample_joins_apply(&d.joins, &file->document, file->dataset, first, file->directory, err) ||
            barn_error_prefix(err, "%s:%zu", file->path, node->start_mark.line + 1));
}

static bool read_samples(samples_file *file, const yaml_node_t *node, barn_error *err) {
    bool ok = true;
    if (node->type == YAML_MAPPING_NODE)
        for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; ok && pair < node->data.mapping.pairs.top;
             pair++)
            ok = read_sample(file, text_of(node_at(file, pair->key)), node_at(file, pair->value), err);
    if (node->type == YAML_SEQUENCE_NODE)
        for (const yaml_node_item_t *item = node->data.sequence.items.start; ok && item < node->data.sequence.items.top;
             item++)
            ok = read_sample(file, NULL, node_at(file, *item), err);
    return ok && (g_hash_table_size(file->names) > 0 || refuse(file, node, err, "'samples' lists no sample"));
}

static bool read_top(samples_file *file, barn_error *err) {
    const yaml_node_t *top = yaml_document_get_root_node(&file->document), *samples = NULL;
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    if (!top || top->type != YAML_MAPPING_NODE)
        return barn_fail(err, BARN_ERROR_FORMAT, "%s: a file of samples has the keys 'samples' and 'luminosity'",
                         file->path);
    for (const yaml_node_pair_t *pair = top->data.mapping.pairs.start; pair < top->data.mapping.pairs.top; pair++) {
        const yaml_node_t *name = node_at(file, pair->key), *value = node_at(file, pair->value);
        const char *key = text_of(name) ? standard_key(text_of(name)) : "";
        bool ok = g_hash_table_add(keys, (char *)key) || refuse(file, name, err, "'%s' is given twice", key);
        if (strcmp(key, "samples") == 0)
            samples = value;
        else if (strcmp(key, "weight") == 0)
            ok = ok && read_text(file, value, key, &file->weight_column, err);
        else if (strcmp(key, "sum_of_weights") == 0)
            file->sum_of_weights = value;
        else if (strcmp(key, "uncertainties") == 0)
            ok = ok && (file->uncertainties = barn_read_uncertainties(&file->document, value, file->path, err));
        else if (strcmp(key, "luminosity") == 0)
            ok = ok && read_amount(file, value, "the luminosity, in 1/pb,", &file->luminosity, err);
        else
            ok = refuse(file, name, err,
                        "unknown key '%s'; the top level has 'samples', 'luminosity', 'weight', 'sum_of_weights' and "
                        "'uncertainties'",
                        key);
        if (!ok) return false;
    }
    if (!samples && file->described) return true;
    return samples ? read_samples(file, samples, err) : refuse(file, top, err, "there is no key 'samples'");
}

/* The uncertainties are those of all the result's samples, also of those that the file leaves out. */
static bool finish_result(const samples_file *file, barn_error *err) {
    const char *text = file->uncertainties ? json_print(file->uncertainties) : NULL;
    BARN_EACH_NAMED(entry, file->described->samples) {
        barn_sample_info info = *barn_result_sample_info(entry->item);
        if (!barn_result_book_sample(file->listed, entry->name, &info, err)) return false;
        if (text) info.uncertainties = text;
        barn_sample_set_description(entry->item, &info);
    }
    return !text || file->described->samples.count ||
           barn_result_set_extra(file->described, BARN_UNCERTAINTIES_KEY, text, err);
}

/* Into one of `dataset` and `described`. With `given` NULL, the text is at the path. */
static bool read_file(barn_dataset *dataset, barn_result *described, const char *path, const char *given,
                      barn_error *err) {
    size_t size = given ? strlen(given) : 0;
    g_autofree char *text = given ? g_strdup(given) : barn_read_listing(path, &size, err);
    g_autofree char *directory = g_path_get_dirname(path);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(barn_result) listed = barn_result_new();
    samples_file file = {dataset, described, path, directory, .names = names, .luminosity = NAN, .listed = listed};
    if (!text || !barn_yaml_load(&file.document, path, text, size, err)) return false;
    bool ok = read_top(&file, err) && (!described || finish_result(&file, err)) &&
              ((barn_check_described(listed, file.uncertainties, err) && barn_result_check_observed(listed, err)) ||
               barn_error_prefix(err, "%s", path));
    json_object_put(file.uncertainties);
    yaml_document_delete(&file.document);
    return ok;
}

bool barn_dataset_add_samples(barn_dataset *dataset, const char *path, barn_error *err) {
    return read_file(dataset, NULL, path, NULL, err);
}

bool barn_dataset_add_samples_text(barn_dataset *dataset, const char *path, const char *text, barn_error *err) {
    return read_file(dataset, NULL, path, text, err);
}

bool barn_result_describe(barn_result *result, const char *path, const char *text, barn_error *err) {
    return read_file(NULL, result, path, text, err);
}
