/* overlap.c - see overlap.h. An event is an entry of a base: a generated file, or a file of kept rows. Entries are
 * read only for the bases that several inputs have, into a bitmap, once for each variation that has its own events. */
#include "run/overlap.h"
#include "column/masks.h"
#include "dataset/totals.h"
#include "dataset/unique.h"
#include "format/format.h"
#include "run/threads/traversal.h"

enum { STEP_ROWS = 1 << 12 };

typedef struct base base;
struct base {
    const barn_ancestor *ancestor;
    size_t first, last; /* of the inputs that have it */
    bool all_in_one;    /* one of them has all its events */
    base *twin;         /* an earlier base that may be the same file under another name */
    bool compared;      /* its entries are read */
    barn_buffer seen;   /* a bit an entry */
};

typedef struct {
    barn_arena arena;
    const barn_ledger *ledger; /* NULL if it did not open */
    base **bases;              /* for each ancestor */
    barn_buffer *repeats;      /* its rows that an earlier input has under some variation; NULL: these are refused */
    barn_buffer fresh;         /* with `repeats`, its rows that none has under some variation */
} holder;

typedef struct {
    barn_dataset *inputs;
    bool normalised, skips_bad;
    size_t *chosen; /* for each of `inputs`, its number in the dataset */
    holder *holders;
    GHashTable *by_key;
    GPtrArray *bases;
    GPtrArray *variations; /* NULL, for the nominal events, and the names that have masks */
} checker;

static void free_base(void *memory) {
    barn_buffer_clear(&((base *)memory)->seen);
    g_free(memory);
}

static void checker_clear(checker *c) {
    for (size_t i = 0; i < barn_dataset_size(c->inputs); i++) {
        barn_arena_clear(&c->holders[i].arena);
        barn_buffer_clear(&c->holders[i].fresh);
    }
    g_free(c->holders);
    g_free(c->chosen);
    g_hash_table_unref(c->by_key);
    g_ptr_array_unref(c->bases);
    g_ptr_array_unref(c->variations);
    barn_dataset_free(c->inputs);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(checker, checker_clear)

static bool take_ledger(void *context, barn_traversal_input *input, G_GNUC_UNUSED barn_error *err) {
    checker *c = context;
    holder *h = &c->holders[input->index];
    h->ledger = barn_input_ledger(input->source, &h->arena);
    return true;
}

static base *find_base(checker *c, size_t input, const barn_ancestor *a) {
    const char *key = a->via ? a->via : barn_ancestor_key(a, &c->holders[input].arena);
    base *b = g_hash_table_lookup(c->by_key, key);
    if (!b) {
        b = g_new(base, 1);
        *b = (base){a, .first = input};
        g_ptr_array_add(c->bases, b);
        g_hash_table_insert(c->by_key, (char *)key, b);
    }
    b->last = input;
    b->all_in_one |= a->whole || c->holders[input].ledger->of_kept_rows;
    return b;
}

static const char *url_of(const checker *c, size_t input) { return barn_dataset_url(c->inputs, input); }

static bool refuse_shared(const checker *c, const base *b, size_t input, const char *variation, barn_error *err) {
    g_autofree char *where = variation ? g_strdup_printf(" under the variation '%s'", variation) : g_strdup("");
    if (!barn_ancestor_is_one_file(b->ancestor))
        return barn_fail(err, BARN_ERROR_ANALYSIS,
                         "'%s' has no ledger, and its entries overlap those of other skims of its parents, such as "
                         "'%s'; make one skim of all the events that you need",
                         url_of(c, input), url_of(c, b->first));
    return barn_fail(err, BARN_ERROR_ANALYSIS,
                     "'%s' overlaps an earlier input, such as '%s'%s: events of '%s' would count twice; make one skim "
                     "of all the events that you need",
                     url_of(c, input), url_of(c, b->first), where, b->ancestor->url);
}

/* A skim without a ledger knows its parent only by name. */
static bool check_lumped(const checker *c, barn_error *err) {
    g_autoptr(GHashTable) by_url = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; c->normalised && i < c->bases->len; i++) {
        const base *b = c->bases->pdata[i], *other = g_hash_table_lookup(by_url, b->ancestor->url);
        if (other && other->ancestor->lumped != b->ancestor->lumped)
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "'%s' and '%s' both come from '%s', and one has no ledger; make that skim again",
                             url_of(c, other->first), url_of(c, b->first), b->ancestor->url);
        g_hash_table_insert(by_url, (char *)b->ancestor->url, (base *)b);
    }
    return true;
}

static bool choose_bases(checker *c, barn_error *err) {
    for (size_t input = 0; input < barn_dataset_size(c->inputs); input++) {
        holder *h = &c->holders[input];
        if (h->ledger) h->bases = barn_arena_new(&h->arena, base *, h->ledger->count + 1);
        for (size_t i = 0; h->ledger && i < h->ledger->count; i++)
            if (*h->ledger->ancestors[i].identity) h->bases[i] = find_base(c, input, &h->ledger->ancestors[i]);
    }
    g_autoptr(GHashTable) by_identity = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < c->bases->len; i++) {
        base *b = c->bases->pdata[i];
        if (b->all_in_one && b->first != b->last) return refuse_shared(c, b, b->last, NULL, err);
        /* The entries of several files may coincide by chance, which must not stop a run that needs no total. */
        b->compared |= b->first != b->last && (c->normalised || barn_ancestor_is_one_file(b->ancestor));
        if (!c->normalised || b->all_in_one || b->ancestor->via || b->ancestor->lumped) continue;
        if (!(b->twin = g_hash_table_lookup(by_identity, b->ancestor->identity)))
            g_hash_table_insert(by_identity, (char *)b->ancestor->identity, b);
        else if (b->twin->first != b->first)
            b->compared = b->twin->compared = true;
    }
    return check_lumped(c, err);
}

static bool add_to_list(barn_buffer *list, uint64_t number, barn_error *err) {
    if (number / 8 >= list->size) {
        size_t more = number / 8 + STEP_ROWS - list->size;
        uint8_t *added = barn_buffer_extend(list, more, 1, err);
        if (!added) return false;
        memset(added, 0, more);
    }
    ((uint8_t *)list->data)[number / 8] |= 1 << number % 8;
    return true;
}

static bool lists_meet(const barn_buffer *a, const barn_buffer *b) {
    for (size_t i = 0; i < MIN(a->size, b->size); i++)
        if (((const uint8_t *)a->data)[i] & ((const uint8_t *)b->data)[i]) return true;
    return false;
}

/* Marks the events of the reader's partition as seen or, with `shared`, looks them up. Slot 0 is their mask, if any. */
static bool walk_partition(barn_reader *reader, holder *h, base *b, bool *shared, barn_error *err) {
    int64_t entries[STEP_ROWS];
    for (barn_rows run = {0}; (run.count = MIN(STEP_ROWS, reader->partition.rows - run.first));
         run.first += run.count) {
        barn_column mask = {0};
        if (!barn_reader_entries(reader, &run, entries, err) ||
            (reader->column_count && !barn_reader_read(reader, 0, &run, &mask, err)))
            return false;
        for (size_t i = 0; i < run.count; i++) {
            if (mask.values && !((const uint8_t *)mask.values)[i]) continue;
            bool seen = barn_is_listed(&b->seen, entries[i]), ok = true;
            if (!shared)
                ok = add_to_list(&b->seen, entries[i], err);
            else if (h->repeats && reader->partition.first_row >= 0) /* groups of rows have no numbers */
                ok = add_to_list(seen ? h->repeats : &h->fresh, reader->partition.first_row + run.first + i, err);
            else
                *shared |= seen;
            if (!ok) return false;
        }
    }
    return true;
}

static void note_variations(checker *c, barn_schema schema) {
    for (const barn_field *field = schema.fields; field < schema.fields + schema.count; field++) {
        const char *name = barn_is_mask(field) ? barn_mask_variation(field) : NULL;
        guint i = 1;
        while (name && i < c->variations->len && !g_str_equal(name, c->variations->pdata[i])) i++;
        if (name && i == c->variations->len) g_ptr_array_add(c->variations, g_strdup(name));
    }
}

/* All of an input is looked up before any is marked, since entries repeat within a lumped ancestor. */
static bool walk_input(checker *c, size_t input, const char *variation, barn_error *err) {
    holder *h = &c->holders[input];
    bool needed = false;
    for (size_t i = 0; h->ledger && i < h->ledger->count; i++) needed |= h->bases[i] && h->bases[i]->compared;
    if (!needed) return true;
    g_autoptr(barn_source) source = barn_dataset_open(c->inputs, input, err);
    if (!source) return false;
    note_variations(c, source->info.schema);
    size_t mask = barn_mask_find(source->info.schema, variation);
    g_autoptr(barn_reader) reader = barn_reader_new(source, &mask, mask != SIZE_MAX, err);
    for (int marks = 0; reader && marks < 2; marks++) {
        for (int64_t partition = 0; partition < source->info.partitions; partition++) {
            base *b = h->bases[barn_ledger_ancestor_at(h->ledger, partition)];
            bool shared = false;
            if (!b || !b->compared || (!marks && b->first == input)) continue;
            if (!barn_reader_seek(reader, partition, &(barn_partition){0}, err) ||
                !walk_partition(reader, h, b, marks ? NULL : &shared, err))
                return false;
            if (shared) return refuse_shared(c, b, input, variation, err);
        }
    }
    return reader != NULL;
}

/* Skims of two copies that share events count each, as the copies do. Where they share none, they look just like
 * siblings from one file that was moved, or was read from another replica, and the totals would be twice too large. */
static bool check_twins(const checker *c, barn_error *err) {
    for (guint i = 0; i < c->bases->len; i++) {
        const base *b = c->bases->pdata[i], *twin = b->twin;
        if (!twin || twin->first == b->first || b->seen.size == 0 || twin->seen.size == 0) continue;
        if (!lists_meet(&b->seen, &twin->seen))
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "'%s' and '%s' have different events of one file under two names, '%s' and '%s'; skim "
                             "both from the same name, or give 'sum_of_weights' as a number",
                             url_of(c, twin->first), url_of(c, b->first), twin->ancestor->url, b->ancestor->url);
    }
    return true;
}

/* A pipe must stay unread for the run. */
static bool is_pipe(const barn_member *member) {
    if (member->source) return member->source->info.partitions < 0;
    return g_str_equal(member->url, "-") ||
           (barn_url_is_local_path(member->url) && !g_file_test(member->url, G_FILE_TEST_IS_REGULAR));
}

/* Takes the ledgers of the inputs first to end - 1, which are those of one sample. */
static bool checker_init(checker *c, const barn_dataset *dataset, size_t first, size_t end,
                         const barn_run_options *options, barn_error *err) {
    size_t *chosen = g_new(size_t, end - first), count = 0;
    for (size_t i = first; i < end; i++)
        if (!is_pipe(barn_dataset_member(dataset, i))) chosen[count++] = i;
    const barn_sample *sample = barn_dataset_sample(dataset, first);
    *c = (checker){.inputs = barn_dataset_subset(dataset, chosen, count),
                   .normalised = barn_sample_is_normalised(sample) && !barn_sample_states_total(sample),
                   .skips_bad = options && options->skip_bad_files,
                   .chosen = chosen,
                   .holders = g_new0(holder, count),
                   .by_key = g_hash_table_new(g_str_hash, g_str_equal),
                   .bases = g_ptr_array_new_with_free_func(free_base),
                   .variations = g_ptr_array_new_with_free_func(g_free)};
    barn_dataset_drop_unique(c->inputs);
    barn_run_options run = {.threads = barn_run_threads(options), .skip_bad_files = c->skips_bad};
    bool opened = count == 0 || barn_traversal_run(c->inputs, &run, BARN_TRAVERSAL_SHARED,
                                                   &(barn_traversal_ops){.open = take_ledger}, c, err);
    return (opened || c->skips_bad) && choose_bases(c, err);
}

static bool check_inputs(const barn_dataset *dataset, size_t first, size_t end, const barn_run_options *options,
                         barn_buffer *repeats, barn_error *err) {
    g_auto(checker) c;
    if (!checker_init(&c, dataset, first, end, options, err)) return false;
    size_t count = barn_dataset_size(c.inputs);
    for (size_t i = 0; repeats && i < count; i++) c.holders[i].repeats = &repeats[c.chosen[i]];
    g_ptr_array_add(c.variations, NULL);
    for (guint v = 0; v < c.variations->len; v++) {
        for (guint i = 0; i < c.bases->len; i++) ((base *)c.bases->pdata[i])->seen.size = 0;
        for (size_t input = 0; input < count; input++)
            if (!walk_input(&c, input, c.variations->pdata[v], err) && !(c.skips_bad && barn_is_files_fault(err)))
                return false;
        if (v == 0 && !check_twins(&c, err)) return false;
    }
    for (size_t i = 0; repeats && i < count; i++)
        if (lists_meet(c.holders[i].repeats, &c.holders[i].fresh))
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "'%s' overlaps an earlier input under some variations and not under others; make one "
                             "skim of all the events that you need",
                             url_of(&c, i));
    return true;
}

/* Thousands of plain files must not be opened twice. */
static bool may_be_collection(const barn_member *member) {
    return member->source ? member->source->info.origin != NULL : barn_names_collection(member->url);
}

bool barn_find_repeats(barn_dataset *dataset, const barn_run_options *options, barn_buffer *repeats, barn_error *err) {
    for (size_t first = 0, end = 0; first < barn_dataset_size(dataset); first = end) {
        const barn_sample *sample = barn_dataset_sample(dataset, first);
        bool any = false;
        barn_error why;
        for (; end < barn_dataset_size(dataset) && barn_dataset_sample(dataset, end) == sample; end++)
            any |= may_be_collection(barn_dataset_member(dataset, end));
        if (any && end - first > 1 && !check_inputs(dataset, first, end, options, repeats, &why)) {
            if (err) *err = why;
            return sample ? barn_error_prefix(err, "sample '%s'", sample->name) : false;
        }
    }
    return true;
}

bool barn_check_overlaps(barn_dataset *dataset, const barn_run_options *options, barn_error *err) {
    return barn_find_repeats(dataset, options, NULL, err);
}

bool barn_check_left_out(barn_dataset *dataset, size_t input, barn_error *err) {
    const barn_sample *sample = barn_dataset_sample(dataset, input);
    if (!barn_sample_is_normalised(sample) || !may_be_collection(barn_dataset_member(dataset, input))) return true;
    size_t first = input, end = input;
    while (first > 0 && barn_dataset_sample(dataset, first - 1) == sample) first--;
    while (end < barn_dataset_size(dataset) && barn_dataset_sample(dataset, end) == sample) end++;
    g_auto(checker) c;
    if (!checker_init(&c, dataset, first, end, &(barn_run_options){.skip_bad_files = true}, err)) return false;
    bool is_known = false, has_sibling = false, any_skim = false;
    for (size_t i = 0; i < barn_dataset_size(c.inputs); i++) {
        const holder *h = &c.holders[i];
        for (size_t k = 0; h->ledger && k < h->ledger->count; k++) {
            any_skim |= !h->ledger->ancestors[k].whole;
            is_known |= c.chosen[i] == input;
            has_sibling |= c.chosen[i] == input && h->bases[k] && h->bases[k]->first != h->bases[k]->last;
        }
    }
    return !(is_known ? has_sibling : any_skim) ||
           barn_fail(err, BARN_ERROR_ANALYSIS,
                     "sample '%s': '%s' cannot be left out, since other skims may keep its events in the total",
                     sample->name, barn_dataset_url(dataset, input));
}

static bool check_covered(const barn_result *result, const barn_sample *sample, barn_error *err) {
    const barn_input *input = barn_result_input_at(result, 0);
    g_autoptr(barn_dataset) dataset = barn_dataset_new(input ? input->table : NULL, NULL);
    const char *last = NULL;
    for (size_t i = 0; (input = barn_result_input_at(result, i)); last = input->url, i++)
        if (g_strcmp0(input->url, last) != 0)
            barn_dataset_append(dataset, (barn_member){.url = input->url, .sample = sample});
    return barn_check_overlaps(dataset, &(barn_run_options){.skip_bad_files = true}, err);
}

bool barn_result_check_skims(const barn_result *result, barn_error *err) {
    const barn_result *part;
    const char *name;
    for (size_t i = 0; (part = barn_result_sample_at(result, i, &name)); i++) {
        const barn_sample_info *info = barn_result_sample_info(part);
        barn_sample sample = {name, info->is_data, info->cross_section, .luminosity = info->luminosity};
        if (!check_covered(part, &sample, err)) return false;
    }
    return check_covered(result, NULL, err);
}
