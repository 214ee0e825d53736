/* runner.c - how results flow from workers to the caller.
 *
 *   a worker's partial --> the input's, if it may yet be left out or is cached --> the total --> rank 0 --> every rank
 *
 * A worker hands its partial on when the plan changes, when a checkpoint is due, and at the end. */
#include "run/runner.h"
#include "dataset/described.h"
#include "dataset/totals.h"
#include "lang/chosen_variations.h"
#include "run/checkpoint.h"
#include "run/identity.h"
#include "run/overlap.h"
#include "run/reuse.h"
#include "run/varied_totals.h"

enum { DEFAULT_CHECKPOINT_SECONDS = 30 };

typedef struct {
    barn_partial partial;
    const barn_plan *plan; /* these three are NULL between partials */
    barn_result *target;   /* the partial's result, or its sample */
    barn_executor *executor;
    uint64_t begun_ns;
    bool apart;                /* the partial is for one input alone */
    const barn_sample *sample; /* of the target; others may have the same plan */
} hand;

typedef struct {
    const barn_plan *plan; /* NULL where the cache has all outputs */
    barn_reuse *reuse;     /* or NULL */
    atomic_int_fast64_t visits;
    char *url; /* absolute */
    uint64_t stamp;
    barn_total *total;  /* NULL unless the input is simulation */
    barn_error *damage; /* in what tells the total; it waits for a partition, where a bad file can be left out */
    barn_partial held;
} input_state;

struct barn_runner {
    barn_analysis *analysis;
    barn_dataset *dataset;
    barn_planner *planner;
    barn_producer producer;
    barn_run_options options;
    barn_traversal *traversal;
    hand *hands;              /* one a worker */
    barn_disk_cache *outputs; /* NULL unless the run may keep its outputs there */

    barn_checkpoint *checkpoint; /* or NULL */
    uint64_t period_ns, saved_ns;

    pthread_mutex_t lock; /* guards what follows, and the inputs' partials */
    barn_partial total;
    bool unsaved, spoilt;
};

/* The result that the events of a sample (or NULL) go to. */
static barn_result *book_sample(barn_partial *partial, const barn_sample *sample, barn_error *err) {
    if (!partial->result) partial->result = barn_result_new();
    if (!sample) return partial->result;
    barn_sample_info info = barn_sample_info_of(sample);
    return barn_result_book_sample(partial->result, sample->name, &info, err);
}

/* So that samples are in the order of their file, whichever is finished first. */
static bool book_all_samples(barn_runner *runner, barn_error *err) {
    const barn_sample *last = NULL;
    for (size_t i = 0; i < barn_dataset_size(runner->dataset); i++) {
        const barn_sample *sample = barn_dataset_sample(runner->dataset, i);
        if (sample != last && !book_sample(&runner->total, last = sample, err)) return false;
    }
    return true;
}

static bool hand_in(barn_runner *runner, barn_partial *into, barn_partial *from, barn_error *err) {
    pthread_mutex_lock(&runner->lock);
    runner->unsaved |= into == &runner->total && from->ledger;
    bool ok = barn_partial_move(into, from, err);
    runner->spoilt |= !ok;
    pthread_mutex_unlock(&runner->lock);
    return ok;
}

static bool begin_partial(barn_runner *runner, hand *own, const barn_traversal_input *input, barn_error *err) {
    own->plan = ((input_state *)input->state)->plan;
    barn_planner_hold(runner->planner, own->plan);
    own->begun_ns = barn_now_ns();
    own->apart = ((input_state *)input->state)->reuse;
    own->sample = barn_dataset_sample(runner->dataset, input->index);
    own->target = book_sample(&own->partial, own->sample, err);
    own->executor = own->target ? barn_executor_new(own->plan, own->target, err) : NULL;
    return own->executor;
}

/* With `into` NULL, the partial is thrown away. */
static bool end_partial(barn_runner *runner, hand *own, barn_partial *into, barn_error *err) {
    if (!own->plan) return true;
    g_clear_pointer(&own->executor, barn_executor_free);
    barn_planner_drop(runner->planner, g_steal_pointer(&own->plan));
    bool ok = !into || hand_in(runner, into, &own->partial, err);
    barn_partial_clear(&own->partial);
    return ok;
}

static bool find_total(barn_runner *runner, const barn_traversal_input *input, input_state *state, barn_error *err) {
    const barn_sample *sample = barn_dataset_sample(runner->dataset, input->index);
    if (!sample || sample->is_data) return true;
    const bool *read =
        state->reuse ? barn_reuse_sample_read(state->reuse) : barn_planner_sample_read(runner->planner, state->plan);
    if ((state->total = barn_total_new(runner->dataset, input->index, input->source, read, err))) return true;
    if (input->partitions != 0 && (err->code == BARN_ERROR_IO || err->code == BARN_ERROR_FORMAT)) {
        state->damage = g_memdup2(err, sizeof *err);
        return true;
    }
    return barn_error_prefix(err, "sample '%s'", sample->name);
}

static void clear_state(barn_runner *runner, input_state *state) {
    barn_partial_clear(&state->held);
    if (state->plan) barn_planner_drop(runner->planner, state->plan);
    barn_reuse_free(state->reuse);
    g_free(state->url);
    g_free(state->damage);
    barn_total_free(state->total);
}

/* Finds the input's total and its plan, or else that none of it need be read. */
static bool prepare_input(barn_runner *runner, barn_traversal_input *input, input_state *state, barn_error *err) {
    /* The cache holds the outputs of whole inputs. */
    bool is_whole = barn_dataset_member(runner->dataset, input->index)->head.events == 0;
    if (runner->outputs && is_whole) state->reuse = barn_reuse_new(runner->outputs, runner->planner, input);
    if (!state->reuse && !(state->plan = barn_planner_get(runner->planner, input->index, input->source, err)))
        return false;
    if (!find_total(runner, input, state, err)) return false;
    if (!state->reuse) return true;
    input->passed_over = barn_reuse_find(state->reuse, state->total) && !state->damage;
    return input->passed_over || (state->plan = barn_reuse_plan(state->reuse, err));
}

static bool open_input(void *context, barn_traversal_input *input, barn_error *err) {
    barn_runner *runner = context;
    input_state state = {0};
    if (runner->checkpoint &&
        !barn_checkpoint_stamp(runner->checkpoint, input->index, input->source, &state.stamp, err))
        return false;
    if (!prepare_input(runner, input, &state, err)) {
        clear_state(runner, &state);
        return false;
    }
    const size_t *columns = state.plan ? barn_plan_columns(state.plan, &input->column_count) : NULL;
    input->columns = g_renew(size_t, input->columns, input->column_count + 1);
    if (columns && input->column_count > 0) memcpy(input->columns, columns, input->column_count * sizeof *columns);
    const barn_member *member = barn_dataset_member(runner->dataset, input->index);
    state.url = member->source ? g_strdup(member->url) : barn_url_absolute(member->url);
    input->state = g_memdup2(&state, sizeof state);
    return true;
}

/* Enters `count` partitions with so many events in the books. */
static bool account(barn_runner *runner, hand *own, const barn_traversal_input *input, uint64_t first, uint64_t count,
                    uint64_t events, barn_error *err) {
    const input_state *state = input->state;
    const barn_source_info *info = barn_source_describe(input->source);
    if (state->total && first == 0 &&
        !barn_find_varied_totals(runner->analysis, runner->dataset, input->index, input->source, state->total, err))
        return false;
    barn_result_cover(own->target, &(barn_input){state->url, info->table, info->identity}, first, count);
    if (runner->checkpoint)
        barn_partial_note(&own->partial, (barn_stretch){input->index, first, first + count,
                                                        count ? info->partitions : 0, state->stamp});
    return !state->total || barn_total_enter(state->total, own->target, first, events, err);
}

bool barn_pass_run(const barn_pass *pass, barn_error *err) {
    return barn_executor_run(pass->executor, pass->reader, pass->place->partition.rows, &pass->hooks, err);
}

static bool visit(void *context, barn_traversal_input *input, const barn_place *place, barn_reader *reader,
                  void **product, barn_error *err) {
    barn_runner *runner = context;
    hand *own = &runner->hands[place->thread];
    input_state *state = input->state;
    if (state->damage) {
        *err = *state->damage;
        return false;
    }
    const barn_plan *plan = state->plan;
    bool goes_on = own->plan == plan && own->sample == barn_dataset_sample(runner->dataset, input->index) &&
                   own->apart == (state->reuse != NULL);
    bool ok = goes_on || (end_partial(runner, own, &runner->total, err) && begin_partial(runner, own, input, err));
    barn_pass pass = {place, plan, reader, own->executor, {.cancel = barn_traversal_cancelled(runner->traversal)}};
    pass.hooks.total_is_known = state->total && !barn_total_sums_events(state->total, place->index);
    uint64_t before = ok ? barn_result_events(own->target) : 0;
    ok = ok && (runner->producer.produce ? runner->producer.produce(runner->producer.context, &pass, product, err)
                                         : barn_pass_run(&pass, err));
    if (!ok || !account(runner, own, input, place->index, 1, barn_result_events(own->target) - before, err)) {
        end_partial(runner, own, NULL, NULL);
        return false;
    }
    state->visits++;
    bool due =
        runner->checkpoint && !runner->options.skip_bad_files && barn_now_ns() - own->begun_ns > runner->period_ns / 2;
    return !due || end_partial(runner, own, &runner->total, err);
}

static bool leave(void *context, barn_traversal_input *input, unsigned worker, barn_error *err) {
    barn_runner *runner = context;
    return !(runner->options.skip_bad_files || runner->hands[worker].apart) ||
           end_partial(runner, &runner->hands[worker], &((input_state *)input->state)->held, err);
}

/* An input with no partitions still books the outputs, and may have a ledger. */
static bool partial_nothing(barn_runner *runner, barn_traversal_input *input, barn_error *err) {
    hand own = {0};
    bool ok = begin_partial(runner, &own, input, err) && account(runner, &own, input, 0, 0, 0, err);
    return end_partial(runner, &own, ok ? &((input_state *)input->state)->held : NULL, err) && ok;
}

/* Puts an input that was passed over in the books, with all its outputs from the cache. */
static bool take_cached(barn_runner *runner, barn_traversal_input *input, barn_error *err) {
    input_state *state = input->state;
    hand own = {.target = book_sample(&state->held, barn_dataset_sample(runner->dataset, input->index), err)};
    uint64_t partitions = 0;
    return own.target && barn_reuse_take_all(state->reuse, own.target, &partitions, err) &&
           account(runner, &own, input, 0, partitions, 0, err);
}

static bool exchange_outputs(barn_runner *runner, barn_traversal_input *input, barn_error *err) {
    input_state *state = input->state;
    g_assert(state->visits == input->partitions);
    barn_result *target = book_sample(&state->held, barn_dataset_sample(runner->dataset, input->index), err);
    return target && barn_reuse_finish(state->reuse, target, err);
}

static bool close_input(void *context, barn_traversal_input *input, bool good, barn_error *err) {
    barn_runner *runner = context;
    g_autofree input_state *state = input->state;
    bool ok = !good || input->partitions != 0 || !input->starts || partial_nothing(runner, input, err);
    if (ok && good && state->reuse)
        ok = input->passed_over ? take_cached(runner, input, err) : exchange_outputs(runner, input, err);
    /* Only now is the length of a stream known. */
    if (runner->checkpoint && barn_source_describe(input->source)->partitions < 0)
        barn_partial_note(&state->held, (barn_stretch){input->index, 0, 0, input->partitions, state->stamp});
    ok = ok && (!good || hand_in(runner, &runner->total, &state->held, err));
    clear_state(runner, state);
    return ok;
}

static void discard(void *context, void *product) {
    const barn_producer *producer = &((barn_runner *)context)->producer;
    producer->discard(producer->context, product);
}

static bool wants(void *context, size_t input, uint64_t partition) {
    return !barn_checkpoint_has(((barn_runner *)context)->checkpoint, input, partition);
}

/* Rank 0 writes its total to the file; any other rank gives its total to rank 0. */
static bool save(barn_runner *runner, barn_error *err) {
    bool keeps = barn_ranks_rank(runner->options.ranks) == 0;
    g_auto(barn_buffer) packed = {0};
    pthread_mutex_lock(&runner->lock);
    bool needed = runner->unsaved && !runner->spoilt;
    bool ok = !needed || barn_checkpoint_pack(runner->checkpoint, &runner->total, &packed, err);
    if (needed && !keeps) barn_partial_clear(&runner->total);
    runner->unsaved = false;
    pthread_mutex_unlock(&runner->lock);
    if (!needed || !ok) return ok;
    ok = keeps ? barn_checkpoint_save(runner->checkpoint, &packed, err)
               : barn_traversal_deposit(runner->traversal, packed.data, packed.size, err);
    runner->saved_ns = barn_now_ns();
    return ok;
}

static bool tick(void *context, barn_error *err) {
    barn_runner *runner = context;
    return barn_now_ns() - runner->saved_ns < runner->period_ns || save(runner, err);
}

static bool absorb(void *context, const void *bytes, size_t size, barn_error *err) {
    barn_runner *runner = context;
    g_auto(barn_partial) theirs = {0};
    return barn_partial_absorb(&theirs, bytes, size, NULL, err) && hand_in(runner, &runner->total, &theirs, err);
}

/* Whether this process finds each input's outputs from all of that input, from nothing else, and needs nothing more. */
static bool does_whole_inputs(const barn_runner *runner) {
    return !runner->producer.produce && !runner->checkpoint && runner->options.shares <= 1 &&
           (runner->dataset->local || barn_ranks_size(runner->options.ranks) == 1);
}

barn_runner *barn_runner_new(barn_analysis *analysis, barn_dataset *dataset, barn_planner *planner,
                             const barn_producer *producer, const barn_run_options *options, barn_error *err) {
    g_autoptr(barn_runner) runner = g_new(barn_runner, 1);
    *runner = (barn_runner){.analysis = analysis, .dataset = dataset, .planner = planner, .saved_ns = barn_now_ns()};
    pthread_mutex_init(&runner->lock, NULL);
    if (options) runner->options = *options;
    options = &runner->options;
    runner->options.threads = barn_run_threads(options);
    runner->hands = g_new0(hand, options->threads);
    bool checks = options->share == 0 && (dataset->local || barn_ranks_rank(options->ranks) == 0);
    bool ok = book_all_samples(runner, err) && (!checks || barn_check_overlaps(dataset, options, err));
    if (!barn_ranks_agree(options->ranks, ok, err)) return NULL;

    barn_traversal_ops ops = {.open = open_input, .visit = visit, .leave = leave, .close = close_input};
    if (producer) {
        runner->producer = *producer;
        ops.discard = discard;
        ops.takes_held = producer->takes_held;
        ops.whole_inputs = producer->whole_inputs;
    } else if (options->checkpoint) {
        if (!(runner->checkpoint = barn_checkpoint_open(analysis, dataset, options, &runner->total, err))) return NULL;
        double seconds = options->checkpoint_seconds > 0 ? options->checkpoint_seconds : DEFAULT_CHECKPOINT_SECONDS;
        runner->period_ns = (uint64_t)(MIN(seconds, 1e9) * 1e9);
        ops.wants = wants, ops.tick = tick, ops.receive = absorb;
    }
    runner->traversal = barn_traversal_new(dataset, options, producer ? BARN_TRAVERSAL_ORDERED : BARN_TRAVERSAL_DYNAMIC,
                                           &ops, runner, err);
    if (!runner->traversal) return NULL;
    if (does_whole_inputs(runner)) runner->outputs = barn_traversal_disk_cache(runner->traversal);
    if (runner->outputs) barn_planner_make_keys(planner);
    return g_steal_pointer(&runner);
}

void barn_runner_free(barn_runner *runner) {
    if (!runner) return;
    barn_traversal_free(runner->traversal);
    for (unsigned i = 0; i < runner->options.threads; i++) end_partial(runner, &runner->hands[i], NULL, NULL);
    barn_partial_clear(&runner->total);
    barn_checkpoint_free(runner->checkpoint);
    pthread_mutex_destroy(&runner->lock);
    g_free(runner->hands);
    g_free(runner);
}

barn_traversal *barn_runner_traversal(barn_runner *runner) { return runner->traversal; }

static bool gather_hands(barn_runner *runner, barn_error *err) {
    for (unsigned i = 0; i < runner->options.threads; i++)
        if (!end_partial(runner, &runner->hands[i], &runner->total, err)) return false;
    return true;
}

static bool pack_total(void *context, barn_buffer *out, barn_error *err) {
    return barn_partial_pack(&((barn_runner *)context)->total, "", out, err);
}

static void clear_total(void *context) { barn_partial_clear(&((barn_runner *)context)->total); }

static bool note_skipped(barn_runner *runner, barn_error *err) {
    size_t input = 0;
    const char *reason = NULL;
    for (size_t i = 0; barn_traversal_skipped(runner->traversal, i, &input, &reason); i++) {
        barn_result *top = book_sample(&runner->total, NULL, NULL);
        barn_result_add_skipped(top, barn_dataset_url(runner->dataset, input), reason);
        const barn_sample *sample = barn_dataset_sample(runner->dataset, input);
        if (!barn_sample_states_total(sample) && !barn_check_left_out(runner->dataset, input, err))
            return barn_error_prefix(err, "%s", reason);
        if (barn_sample_states_total(sample))
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "sample '%s': its 'sum_of_weights' is that of all its files, so none can be left out; "
                             "name the sum as TREE.COLUMN or HISTOGRAM[BIN], or mend this: %s",
                             sample->name, reason);
    }
    return true;
}

static bool gather_total(barn_runner *runner, barn_error *err) {
    barn_ranks *ranks = runner->options.ranks;
    bool ok = gather_hands(runner, err);
    if (ok && (runner->dataset->local || barn_ranks_rank(ranks) == 0)) ok = note_skipped(runner, err);
    barn_run_note(runner->analysis, runner->dataset, ranks, &runner->total.result);
    return barn_ranks_agree(ranks, ok, err) &&
           barn_ranks_reduce(ranks, &(barn_reduction){runner, pack_total, absorb, clear_total}, err) &&
           barn_run_check_ranks(runner->total.result, err) && barn_traversal_report(runner->traversal, err);
}

barn_result *barn_runner_take_result(barn_runner *runner, barn_error *err) {
    return gather_total(runner, err) ? g_steal_pointer(&runner->total.result) : NULL;
}

/* A share may lack the samples that have a variation. */
static void warn_of_patterns(const barn_runner *runner) {
    const barn_run_options *options = &runner->options;
    if (!options->on_warning || options->shares || barn_ranks_rank(options->ranks) > 0) return;
    g_autofree char *pattern = barn_analysis_unmatched_pattern(runner->analysis, runner->total.result);
    g_autofree char *text = pattern ? g_strdup_printf("no variation matches '%s'", pattern) : NULL;
    if (text) options->on_warning(options->context, text);
}

static barn_result *run(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                        bool checkpoint_stays, barn_error *err) {
    g_autoptr(barn_planner) planner = barn_planner_new(analysis, dataset, BARN_ROWS_NONE);
    g_autoptr(barn_runner) runner = barn_runner_new(analysis, dataset, planner, NULL, options, err);
    if (!runner) return NULL;
    bool keeps = runner->checkpoint && barn_ranks_rank(runner->options.ranks) == 0;
    if (!barn_traversal_finish(runner->traversal, err)) {
        if (keeps && gather_hands(runner, NULL)) save(runner, NULL);
        return NULL;
    }
    if (!gather_total(runner, err)) return NULL;
    warn_of_patterns(runner);
    barn_planner_warn(planner, &runner->options);
    /* A last save that fails is no reason to withhold the result. */
    if (keeps && checkpoint_stays) save(runner, NULL);
    if (keeps && !checkpoint_stays) barn_checkpoint_remove(runner->checkpoint);
    return g_steal_pointer(&runner->total.result);
}

barn_result *barn_run(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                      barn_error *err) {
    return run(analysis, dataset, options, false, err);
}

barn_result *barn_run_keeping_checkpoint(barn_analysis *analysis, barn_dataset *dataset,
                                         const barn_run_options *options, barn_error *err) {
    return run(analysis, dataset, options, true, err);
}
