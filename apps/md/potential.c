/* potential.c - choosing the potential. */
#include "lanes.h"

enum { MIXTURE_SAMPLES = 3 * MD_TYPE_SLOTS * MD_TYPE_SLOTS };

static bool check_mixture(const md_pair *pair) {
    if (pair->sample_count != MIXTURE_SAMPLES) return md_fail("the mixture lacks parameters");
    for (const double *given = pair->samples; given < pair->samples + MIXTURE_SAMPLES; given += 3)
        if (!md_check_positive("epsilon", given[0]) || !md_check_positive("sigma", given[1]) ||
            !md_check_positive("the cut-off", given[2]))
            return false;
    return true;
}

static bool check_table_shape(double r_min, double cutoff, double points) {
    if (!(r_min >= 0 && r_min < cutoff))
        return md_fail("r_min must be at least 0 and less than the cut-off of %g, not %g", cutoff, r_min);
    return (points >= 2 && points <= MD_MAX_TABLE) ||
           md_fail("a table must have 2 to %d points, not %.0f", MD_MAX_TABLE, points);
}

bool md_check_pair(const md_pair *pair) {
    if (!md_check_positive("the cut-off", pair->cutoff)) return false;
    if (pair->kind == MD_LENNARD_JONES)
        return md_check_positive("epsilon", pair->epsilon) && md_check_positive("sigma", pair->sigma);
    if (pair->kind == MD_MIXTURE) return check_mixture(pair);
    if (pair->kind == MD_EAM) return md_check_eam(pair);
    if (pair->kind == MD_FUNCTION) return pair->function || md_fail("the potential must be a function, not NULL");
    if (!check_table_shape(pair->r_min, pair->cutoff, pair->points)) return false;
    for (size_t i = 0; i < pair->points; i++)
        if (!isfinite(pair->energy[i]) || !isfinite(pair->force[i]))
            return md_fail("point %zu of the table has the energy %g and the force %g; both must be finite", i,
                           pair->energy[i], pair->force[i]);
    return true;
}

void md_set_pair(const md_pair *pair) {
    static md_buffer samples, intervals;
    md.pair = *pair;
    md.current = false;
    if (pair->sample_count)
        md.pair.samples = memcpy(md_reserve(&samples, pair->sample_count, sizeof(double)), pair->samples,
                                 pair->sample_count * sizeof(double));
    if (pair->kind == MD_EAM) md_prepare_eam();
    if (pair->kind != MD_TABLE) return;
    size_t n = pair->points;
    double *energy = md_reserve(&samples, n, 2 * sizeof *energy), *force = energy + n;
    md_vector *cubics = md_reserve(&intervals, n, sizeof *cubics);
    md.pair.energy = memcpy(energy, pair->energy, n * sizeof *energy);
    md.pair.force = memcpy(force, pair->force, n * sizeof *force);
    md.pair.cubics = cubics;
    /* Hermite's cubics match both energy and force at each sample, so that the force is the energy's derivative. */
    double spacing = (pair->cutoff - pair->r_min) / (n - 1);
    for (size_t i = 0; i + 1 < n; i++)
        cubics[i] = hermite(energy[i], energy[i + 1], -force[i] * spacing, -force[i + 1] * spacing);
}

bool md_admit_pair(const md_pair *pair) {
    return MD_SAME("the potential", pair->cutoff, pair->epsilon, pair->sigma, pair->r_min, pair->points,
                   pair->shifted) &&
           md_agree(md_check_pair(pair) && md_check_types(pair) &&
                    (md.domain.box[0] == 0 || md_check_reach(&md.domain, pair->cutoff + md_skin)));
}

static bool choose(md_pair pair) {
    if (!md_admit_pair(&pair)) return false;
    md_set_pair(&pair);
    return md.domain.box[0] == 0 || md_update();
}

md_ok md_lennard_jones(double epsilon, double sigma, double cutoff) {
    return choose((md_pair){.kind = MD_LENNARD_JONES, .epsilon = epsilon, .sigma = sigma, .cutoff = cutoff});
}

md_ok md_shifted_lennard_jones(double epsilon, double sigma, double cutoff) {
    return choose(
        (md_pair){.kind = MD_LENNARD_JONES, .epsilon = epsilon, .sigma = sigma, .cutoff = cutoff, .shifted = true});
}

md_ok md_lennard_jones_pair(int a, int b, double epsilon, double sigma, double cutoff) {
    md_pair pair = md.pair;
    if (!MD_SAME("the potential", a, b, epsilon, sigma, cutoff)) return false;
    if (pair.kind != MD_LENNARD_JONES && pair.kind != MD_MIXTURE)
        return md_fail("call lennard_jones first, with the parameters of all other pairs");
    if (!md_slot(a) || !md_slot(b)) return md_fail("the types must be from 1 to %d, not %d and %d", MD_MAX_TYPE, a, b);
    double given[MD_TYPE_SLOTS][MD_TYPE_SLOTS][3], common[3] = {pair.epsilon, pair.sigma, pair.cutoff};
    pair.cutoff = 0;
    for (int i = 0; i < MD_TYPE_SLOTS; i++)
        for (int j = 0; j < MD_TYPE_SLOTS; j++) {
            const double *old = pair.kind == MD_MIXTURE ? pair.samples + (size_t)3 * (i * MD_TYPE_SLOTS + j) : common;
            bool named = (i == a && j == b) || (i == b && j == a);
            memcpy(given[i][j], named ? (double[]){epsilon, sigma, cutoff} : old, sizeof common);
            pair.cutoff = fmax(pair.cutoff, given[i][j][2]);
        }
    pair.kind = MD_MIXTURE, pair.samples = (const double *)given, pair.sample_count = MIXTURE_SAMPLES;
    return choose(pair);
}

md_ok md_potential(md_pair_function *function, double cutoff) {
    return choose((md_pair){.kind = MD_FUNCTION, .function = function, .cutoff = cutoff});
}

md_ok md_table(double r_min, double cutoff, const double *energy, size_t energy_count, const double *force,
               size_t force_count) {
    return md_agree(energy_count == force_count ||
                    md_fail("the table has %zu energies but %zu forces", energy_count, force_count)) &&
           choose((md_pair){.kind = MD_TABLE,
                            .r_min = r_min,
                            .cutoff = cutoff,
                            .points = energy_count,
                            .energy = energy,
                            .force = force});
}

md_ok md_tabulate(md_pair_function *function, double r_min, double cutoff, int points) {
    static md_buffer samples;
    md_pair direct = {.kind = MD_FUNCTION, .function = function, .cutoff = cutoff};
    if (!md_agree(md_check_pair(&direct) && check_table_shape(r_min, cutoff, points))) return false;
    double *energy = md_reserve(&samples, points, 2 * sizeof *energy), *force = energy + points;
    for (int i = 0; i < points; i++) energy[i] = function(r_min + (cutoff - r_min) * i / (points - 1), &force[i]);
    return md_table(r_min, cutoff, energy, points, force, points);
}
