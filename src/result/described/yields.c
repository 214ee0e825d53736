/* yields.c - one histogram of some processes, and how far each uncertainty moves it.
 *
 * A variation is summed over the samples before a family is combined, since it is one and the same choice in all. */
#include "result/described/processes.h"

typedef struct {
    const barn_processes *processes;
    const barn_process *process;
    unsigned roles;
    const char *name;
    barn_yields *yields;
    double *read;        /* values and variances of one sample */
    double *one, *other; /* shifts under single variations */
    barn_error *err;
} reader;

static void clear_reader(reader *r) {
    g_free(r->read);
    g_free(r->one);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(reader, clear_reader)

static const barn_histogram *histogram_of(const reader *r, const barn_result *sample, const char *variation) {
    return barn_result_find_output(sample, variation, BARN_HISTOGRAMS, r->name);
}

/* The part, if it is chosen and has the histogram; or NULL. */
static const barn_part *chosen_part(const reader *r, size_t index) {
    const barn_part *part = barn_processes_part(r->processes, index);
    bool is_chosen = r->process ? part->process == r->process : (part->process->role & r->roles) != 0;
    return is_chosen && histogram_of(r, part->result, NULL) ? part : NULL;
}

/* Adds the values, times `factor`. `variances` may be NULL. */
static bool add_histogram(const reader *r, const barn_histogram *histogram, double factor, double *values,
                          double *variances) {
    const barn_histogram *like = r->yields->like;
    size_t cells = r->yields->cells;
    if (!barn_histogram_has_bins(histogram, like->axes, like->axis_count))
        return barn_fail(r->err, BARN_ERROR_ANALYSIS, "the samples have different bins in '%s'", r->name);
    barn_histogram_read(histogram, r->read, variances ? r->read + cells : NULL);
    for (size_t i = 0; i < cells; i++) values[i] += factor * r->read[i];
    for (size_t i = 0; variances && i < cells; i++) variances[i] += r->read[cells + i];
    return true;
}

/* Adds what a variation changes in one part. Sets *has if the part has that variation. */
static bool add_change(const reader *r, const barn_uncertainty *u, const barn_part *part, const char *variation,
                       double *shift, bool *has) {
    const barn_histogram *nominal = histogram_of(r, part->result, NULL);
    bool is_replaced = false;
    for (guint i = 0; i < part->stand_ins->len; i++) {
        const barn_stand_in *stand_in = part->stand_ins->pdata[i];
        const barn_histogram *theirs = histogram_of(r, stand_in->result, NULL);
        if (!theirs || !g_str_equal(stand_in->result->info.variation, variation)) continue;
        *has = is_replaced = true;
        if (stand_in->is_first && !add_histogram(r, theirs, 1, shift, NULL)) return false;
    }
    if (is_replaced) return add_histogram(r, nominal, -1, shift, NULL);
    if (!barn_result_outputs(part->result, variation)) return true;
    *has = true;
    const barn_histogram *varied = histogram_of(r, part->result, variation);
    if (varied == nominal) return true;
    /* The description may have changed since the run. */
    bool keeps = json_flag(u->entry, "keep_total") && !part->result->info.is_data;
    if (keeps && !barn_named_find(&part->result->varied_sums, variation))
        return barn_fail(
            r->err, BARN_ERROR_ANALYSIS,
            "'%s' has keep_total, but the run did not sum the weights of '%s'; run it again with this file "
            "of samples",
            u->name, variation);
    double factor = keeps ? 1 : 1 / barn_result_kept_factor(part->result, variation);
    /* The difference comes first, so that it is exactly 0 where the two are equal. */
    size_t cells = r->yields->cells;
    barn_histogram_read(varied, r->read, NULL);
    barn_histogram_read(nominal, r->read + cells, NULL);
    for (size_t i = 0; i < cells; i++) shift[i] += factor * r->read[i] - r->read[cells + i];
    return true;
}

/* Sets `shift` to what a variation, which may be NULL, changes in all chosen parts. */
static bool find_change(const reader *r, const barn_uncertainty *u, const char *variation, double *shift, bool *has) {
    memset(shift, 0, r->yields->cells * sizeof *shift);
    *has = false;
    for (guint i = 0; variation && i < r->processes->parts->len; i++) {
        const barn_part *part = u->has_part[i] ? chosen_part(r, i) : NULL;
        if (part && !add_change(r, u, part, variation, shift, has)) return false;
    }
    return true;
}

/* Adds both sides of a pair. In a process that has only one of them, the other is its mirror image. */
static bool add_pair(const reader *r, const barn_uncertainty *u, const barn_pair *pair, double *up, double *down) {
    for (guint p = 0; p < r->processes->list->len; p++) {
        reader own = *r;
        own.process = barn_process_at(r->processes, p);
        if (r->process ? own.process != r->process : !(own.process->role & r->roles)) continue;
        bool has_up, has_down;
        if (!find_change(&own, u, pair->up, r->one, &has_up) || !find_change(&own, u, pair->down, r->other, &has_down))
            return false;
        for (size_t i = 0; (has_up || has_down) && i < r->yields->cells; i++) {
            up[i] += has_up ? r->one[i] : -r->other[i];
            down[i] += has_down ? r->other[i] : -r->one[i];
        }
    }
    return true;
}

/* Each of these four turns the zeros in `shift` into distances from the nominal values. */

static bool shift_by_rate(const reader *r, const barn_uncertainty *u, barn_shift *shift) {
    double up, down;
    barn_uncertainty_rates(u->entry, &up, &down);
    bool has_all = true;
    for (guint i = 0; i < r->processes->parts->len; i++) {
        const barn_part *part = chosen_part(r, i);
        has_all &= !part || u->has_part[i];
        if (!part || !u->has_part[i]) continue;
        const barn_histogram *nominal = histogram_of(r, part->result, NULL);
        if (!add_histogram(r, nominal, up - 1, shift->up, NULL) ||
            !add_histogram(r, nominal, down - 1, shift->down, NULL))
            return false;
    }
    if (has_all) shift->rate_up = up, shift->rate_down = down;
    return true;
}

static bool shift_by_envelope(const reader *r, const barn_uncertainty *u, barn_shift *shift) {
    for (guint v = 0; v < u->variations->len; v++) {
        if (!find_change(r, u, u->variations->pdata[v], r->one, &(bool){false})) return false;
        for (size_t i = 0; i < r->yields->cells; i++) {
            shift->up[i] = fmax(shift->up[i], r->one[i]);
            shift->down[i] = fmin(shift->down[i], r->one[i]);
        }
    }
    return true;
}

/* The standard deviation, by Welford's method: `down` holds the mean, and `up` the sum of squares about it. */
static bool shift_by_replicas(const reader *r, const barn_uncertainty *u, barn_shift *shift) {
    double count = 0;
    for (guint v = 0; v < u->variations->len; v++) {
        bool has;
        if (!find_change(r, u, u->variations->pdata[v], r->one, &has)) return false;
        count += has;
        for (size_t i = 0; has && i < r->yields->cells; i++) {
            double distance = r->one[i] - shift->down[i];
            shift->down[i] += distance / count;
            shift->up[i] += distance * (r->one[i] - shift->down[i]);
        }
    }
    for (size_t i = 0; i < r->yields->cells; i++) {
        shift->up[i] = count > 1 ? sqrt(shift->up[i] / (count - 1)) : 0;
        shift->down[i] = -shift->up[i];
    }
    return true;
}

/* Adds the squares of how far a pair of shifts reaches above and below. */
static void add_squares(size_t cells, const double *up, const double *down, double *above, double *below) {
    for (size_t i = 0; i < cells; i++) {
        above[i] += pow(fmax(fmax(up[i], down[i]), 0), 2);
        below[i] += pow(fmin(fmin(up[i], down[i]), 0), 2);
    }
}

static bool shift_by_hessian(const reader *r, const barn_uncertainty *u, barn_shift *shift) {
    size_t cells = r->yields->cells;
    g_autofree double *sides = barn_histogram_arrays_new(cells, r->err);
    if (!sides) return false;
    for (guint p = 0; p < u->pairs->len; p++) {
        memset(sides, 0, 2 * cells * sizeof *sides);
        if (!add_pair(r, u, &g_array_index(u->pairs, barn_pair, p), sides, sides + cells)) return false;
        add_squares(cells, sides, sides + cells, shift->up, shift->down);
    }
    for (size_t i = 0; i < cells; i++) {
        shift->up[i] = sqrt(shift->up[i]);
        shift->down[i] = -sqrt(shift->down[i]);
    }
    return true;
}

static bool find_shift(const reader *r, const barn_uncertainty *u, barn_shift *shift) {
    switch (u->combination) {
    case BARN_RATE: return shift_by_rate(r, u, shift);
    case BARN_ENVELOPE: return shift_by_envelope(r, u, shift);
    case BARN_REPLICAS: return shift_by_replicas(r, u, shift);
    case BARN_HESSIAN: return shift_by_hessian(r, u, shift);
    case BARN_IGNORED: return true;
    default: return !u->pairs->len || add_pair(r, u, &g_array_index(u->pairs, barn_pair, 0), shift->up, shift->down);
    }
}

/* It goes by what was booked, and not by the numbers, so that a run can foresee it. */
static bool check_family(const reader *r, const barn_uncertainty *u) {
    bool is_varied = false;
    for (guint i = 0; u->kin && i < r->processes->parts->len; i++) {
        const barn_part *part = chosen_part(r, i);
        is_varied |= part && histogram_of(r, part->result, u->name) != histogram_of(r, part->result, NULL);
        for (guint k = 0; part && k < part->stand_ins->len; k++)
            is_varied |= g_str_equal(((barn_stand_in *)part->stand_ins->pdata[k])->result->info.variation, u->name);
    }
    if (!is_varied) return true;
    int start = (int)strcspn(u->name, "0123456789"), word = start;
    while (word > 0 && !g_ascii_isalpha(u->name[word - 1])) word--;
    return barn_fail(
        r->err, BARN_ERROR_ANALYSIS,
        "'%s' and '%s' are of a numbered family of variations, and nothing says how to combine it. Add "
        "this line to the file of samples, or to a new file for --samples, with envelope, replicas, hessian "
        "or ignore: uncertainties: {%.*s: {envelope: \"%.*s*\"}}",
        u->name, u->kin, word ? word : 4, word ? u->name : "NAME", start, u->name);
}

static bool add_shift(const reader *r, const barn_uncertainty *u) {
    barn_yields *y = r->yields;
    g_autofree double *sides = barn_histogram_arrays_new(y->cells, r->err);
    if (!sides) return false;
    barn_shift shift = {.up = sides, .down = sides + y->cells};
    if (!check_family(r, u) || !find_shift(r, u, &shift)) return false;
    add_squares(y->cells, shift.up, shift.down, y->above, y->below);
    bool changes = false;
    for (size_t i = 0; i < y->cells; i++) {
        changes |= shift.up[i] != 0 || shift.down[i] != 0;
        shift.up[i] += y->values[i];
        shift.down[i] += y->values[i];
    }
    if (!changes) return true;
    shift.name = g_strdup(u->name);
    shift.up = g_steal_pointer(&sides);
    y->shifts[y->shift_count++] = shift;
    return true;
}

static bool make_room(reader *r) {
    barn_yields *y = r->yields;
    y->cells = barn_histogram_cells(y->like);
    double **pairs[] = {&y->values, &y->below, &r->read, &r->one};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (!(*pairs[i] = barn_histogram_arrays_new(y->cells, r->err))) return false;
    y->variances = y->values + y->cells;
    y->above = y->below + y->cells;
    r->other = r->one + y->cells;
    y->shifts = g_new(barn_shift, r->processes->uncertainties->len);
    return true;
}

bool barn_yields_read(barn_yields *yields, const barn_processes *processes, const barn_process *process, unsigned roles,
                      const char *histogram, bool varied, barn_error *err) {
    *yields = (barn_yields){0};
    g_auto(reader) r = {processes, process, roles, histogram, yields, .err = err};
    for (guint i = 0; i < processes->parts->len; i++) {
        const barn_part *part = chosen_part(&r, i);
        if (!part) continue;
        const barn_histogram *own = histogram_of(&r, part->result, NULL);
        if (!yields->like && (yields->like = own, !make_room(&r))) return false;
        if (!add_histogram(&r, own, 1, yields->values, yields->variances)) return false;
    }
    for (guint i = 0; varied && yields->like && i < processes->uncertainties->len; i++)
        if (!add_shift(&r, processes->uncertainties->pdata[i])) return false;
    for (size_t i = 0; i < yields->cells; i++) {
        yields->below[i] = sqrt(yields->below[i] + yields->variances[i]);
        yields->above[i] = sqrt(yields->above[i] + yields->variances[i]);
    }
    return true;
}

void barn_yields_clear(barn_yields *yields) {
    for (size_t i = 0; i < yields->shift_count; i++) {
        g_free(yields->shifts[i].name);
        g_free(yields->shifts[i].up);
    }
    g_free(yields->shifts);
    g_free(yields->values);
    g_free(yields->below);
    *yields = (barn_yields){0};
}
