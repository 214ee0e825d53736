/* eam.c - the embedded-atom method: an atom has the energy F(sum of its neighbours' densities), and half of each
 * pair's.
 *
 * One pass over the lists sums the densities. The ghosts then get their slopes F', and a second pass finds the forces.
 * Both take four neighbours at a time, as forces.c does. */
#include "lanes.h"

/* The cubics of one interval of distance between two elements, which fill one cache line. */
typedef struct {
    md_vector density, r_energy;
} interval;

static md_buffer embedding_cubics, intervals;
static md_buffer slopes, embedding_energies; /* double, for each site and for each atom */

bool md_check_eam(const md_pair *pair) {
    const md_eam_shape *s = &pair->eam;
    if (s->densities < 5 || s->densities > MD_MAX_TABLE || s->distances < 5 || s->distances > MD_MAX_TABLE)
        return md_fail("an EAM's tables must have 5 to %d points", MD_MAX_TABLE);
    bool sound = md_slot(s->elements) && md_slot(s->types) &&
                 (int64_t)pair->sample_count == s->elements * (s->densities + 2 * s->elements * s->distances);
    for (int type = 0; type < MD_TYPE_SLOTS; type++)
        sound &= s->element_of[type] >= 0 && s->element_of[type] < s->elements;
    for (size_t i = 0; sound && i < pair->sample_count; i++) sound = isfinite(pair->samples[i]);
    if (!sound) return md_fail("the EAM's tables are not whole and finite");
    return (fmin(s->density_step, s->distance_step) > 1e-100 && isfinite(s->density_step + s->distance_step)) ||
           md_fail("the steps of an EAM's tables must be positive numbers");
}

/* The tables give no slopes. These differences are the ones that the potentials are fitted and published with. */
static double slope_at(const double *f, int64_t count, int64_t i) {
    if (i == 0) return f[1] - f[0];
    if (i == count - 1) return f[i] - f[i - 1];
    if (i == 1 || i == count - 2) return (f[i + 1] - f[i - 1]) / 2;
    return (f[i - 2] - f[i + 2] + 8 * (f[i + 1] - f[i - 1])) / 12;
}

static md_vector cubic_at(const double *f, int64_t count, int64_t i) {
    return hermite(f[i], f[i + 1], slope_at(f, count, i), slope_at(f, count, i + 1));
}

void md_prepare_eam(void) {
    const md_eam_shape *s = &md.pair.eam;
    const double *f = md.pair.samples;
    md_vector *embedding = md_reserve(&embedding_cubics, s->elements * s->densities, sizeof *embedding);
    for (int64_t element = 0; element < s->elements; element++, f += s->densities, embedding += s->densities)
        for (int64_t i = 0; i + 1 < s->densities; i++) embedding[i] = cubic_at(f, s->densities, i);
    int64_t n = s->distances, pairs = s->elements * s->elements;
    interval *table = md_reserve(&intervals, pairs * n, sizeof *table);
    for (int64_t pair = 0; pair < pairs; pair++, f += 2 * n, table += n)
        for (int64_t i = 0; i + 1 < n; i++) table[i] = (interval){cubic_at(f, n, i), cubic_at(f + n, n, i)};
}

/* What the passes read, copied so that the compiler knows that their stores leave it alone. */
typedef struct {
    md_eam_shape shape;
    double cutoff2, per_length;
    const interval *table;
    const uint8_t *types;
    const md_vector *sites;
} lookup;

static lookup make_lookup(void) {
    return (lookup){md.pair.eam,
                    md.pair.cutoff * md.pair.cutoff,
                    1 / md.pair.eam.distance_step,
                    intervals.data,
                    md.site_types.data,
                    md.sites.data};
}

/* Four pairs, each with its intervals as the atom sees it and as the neighbour does. */
typedef struct {
    md_vector apart[MD_LANES], r2, inverse, fraction; /* `inverse` is 1 / r, and 0 past the cut-off */
    mask inside;
    const interval *own[MD_LANES], *theirs[MD_LANES];
} places;

typedef int32_t indices __attribute__((vector_size(MD_LANES * sizeof(int32_t))));

INLINE md_vector at_most(md_vector value, double limit) {
    mask below = value < limit;
    return where(below, value) + where(~below, (md_vector){limit, limit, limit, limit});
}

/* Finds the places of all of an atom's pairs, and returns their end. In a loop of their own, the roots and the tables'
 * cache misses overlap; in the loop that sums, each four would wait for them. */
INLINE places *locate(const lookup *in, bool alloy, bool forces, size_t i, const uint32_t *j, const uint32_t *end,
                      places *restrict at) {
    const md_eam_shape *s = &in->shape;
    for (md_vector here = in->sites[i]; j < end; j += MD_LANES, at++) {
        md_vector apart[MD_LANES], r2 = separate(here, in->sites, j, apart), r = root(r2);
        at->inside = r2 < in->cutoff2;
        md_vector steps = where(at->inside, r * in->per_length);
        indices whole = __builtin_convertvector(at_most(steps, (double)(s->distances - 2)), indices);
        at->fraction = at_most(steps - __builtin_convertvector(whole, md_vector), 1);
        if (forces) at->r2 = r2, at->inverse = where(at->inside, 1 / r);
        for (int lane = 0; lane < MD_LANES; lane++) {
            int64_t a = alloy ? s->element_of[in->types[i]] : 0, b = alloy ? s->element_of[in->types[j[lane]]] : 0;
            if (forces) at->apart[lane] = apart[lane];
            at->own[lane] = in->table + (a * s->elements + b) * s->distances + whole[lane];
            if (alloy) at->theirs[lane] = in->table + (b * s->elements + a) * s->distances + whole[lane];
            __builtin_prefetch(at->own[lane]);
        }
    }
    return at;
}

/* Room for the places of the longest list. */
static places *make_room(void) {
    static md_buffer space;
    const size_t *start = md.list_start.data;
    size_t longest = 0;
    for (size_t i = 0; i < md.atoms.count; i++)
        if (start[i + 1] - start[i] > longest) longest = start[i + 1] - start[i];
    return md_reserve(&space, longest / MD_LANES, sizeof(places));
}

typedef struct {
    md_vector value, slope; /* the slope is over one interval */
} curve;

INLINE curve evaluate(md_vector c[MD_LANES], md_vector t) {
    transpose(c);
    return (curve){c[0] + t * (c[1] + t * (c[2] + t * c[3])), c[1] + t * (2 * c[2] + 3 * t * c[3])};
}

#define EVALUATE(at, field, t)                                                                                         \
    evaluate((md_vector[]){(at)[0]->field, (at)[1]->field, (at)[2]->field, (at)[3]->field}, t)

INLINE void sum_densities(bool alloy, double *restrict densities) {
    const lookup in = make_lookup();
    places *room = make_room();
    const size_t *list_start = md.list_start.data, count = md.atoms.count;
    const uint32_t *lists = md.lists.data;
    for (size_t i = 0; i < count; i++) {
        md_vector sum = {0};
        const uint32_t *j = lists + list_start[i];
        const places *end = locate(&in, alloy, false, i, j, lists + list_start[i + 1], room);
        for (const places *at = room; at < end; at++, j += MD_LANES) {
            md_vector taken = where(at->inside, EVALUATE(at->own, density, at->fraction).value);
            md_vector given = alloy ? where(at->inside, EVALUATE(at->theirs, density, at->fraction).value) : taken;
            sum += taken;
            for (int lane = 0; lane < MD_LANES; lane++) densities[j[lane]] += given[lane];
        }
        densities[i] += sum[0] + sum[1] + sum[2] + sum[3];
    }
}

/* Finds the atoms' embedding energies, and all sites' slopes. Past its table, the energy goes on in a straight line. */
static void embed(void) {
    const md_eam_shape *s = &md.pair.eam;
    size_t sites = md.atoms.count + md.domain.ghosts + 1;
    double *values = memset(md_reserve(&slopes, sites, sizeof *values), 0, sites * sizeof *values);
    double *energies = md_reserve(&embedding_energies, md.atoms.count, sizeof *energies);
    if (s->elements > 1)
        sum_densities(true, values);
    else
        sum_densities(false, values);
    const md_vector *cubics = embedding_cubics.data;
    const uint8_t *types = md.site_types.data;
    double per_density = 1 / s->density_step, last = (double)(s->densities - 2);
    for (size_t i = 0; i < md.atoms.count; i++) {
        double steps = values[i] * per_density;
        int64_t whole = steps > 0 ? (int64_t)fmin(steps, last) : 0;
        double beyond = steps - whole, t = beyond < 1 ? beyond : 1;
        md_vector c = cubics[s->element_of[types[i]] * s->densities + whole];
        double slope = c[1] + t * (2 * c[2] + 3 * t * c[3]);
        energies[i] = c[0] + t * (c[1] + t * (c[2] + t * c[3])) + slope * (beyond - t);
        values[i] = slope * per_density;
    }
    md_copy_to_ghosts(values);
}

INLINE void sum_forces(bool alloy, bool energies, md_vector *restrict sums) {
    const lookup in = make_lookup();
    places *room = make_room();
    const double *restrict slope = slopes.data, *embedding = embedding_energies.data;
    const size_t *list_start = md.list_start.data, count = md.atoms.count;
    const uint32_t *lists = md.lists.data;
    double virial = 0;
    for (size_t i = 0; i < count; i++) {
        md_vector sum = {0, 0, 0, embedding[i]};
        const uint32_t *j = lists + list_start[i];
        const places *end = locate(&in, alloy, true, i, j, lists + list_start[i + 1], room);
        for (const places *at = room; at < end; at++, j += MD_LANES) {
            md_vector taken = EVALUATE(at->own, density, at->fraction).slope;
            md_vector given = alloy ? EVALUATE(at->theirs, density, at->fraction).slope : taken;
            curve r_energy = EVALUATE(at->own, r_energy, at->fraction);
            md_vector inverse = at->inverse, energy = r_energy.value * inverse;
            md_vector theirs = {slope[j[0]], slope[j[1]], slope[j[2]], slope[j[3]]};
            md_vector rise = (slope[i] * taken + theirs * given + r_energy.slope * inverse) * in.per_length;
            md_vector force_over_r = (energy * inverse - rise) * inverse;
            for (int lane = 0; lane < MD_LANES; lane++) {
                md_vector force = at->apart[lane] * force_over_r[lane], half = {0, 0, 0, energy[lane] / 2};
                sum += energies ? force + half : force;
                sums[j[lane]] -= energies ? force - half : force;
                if (energies) virial += force_over_r[lane] * at->r2[lane] * (j[lane] < count ? 1 : 0.5);
            }
        }
        sums[i] += sum;
    }
    if (energies) md.virial = virial;
}

void md_sum_eam(int wanted, md_vector *sums) {
    if (wanted & MD_FORCES) embed(); /* energies alone are wanted only of the sites that the last forces had */
    bool alloy = md.pair.eam.elements > 1;
    if (wanted & MD_ENERGIES)
        sum_forces(alloy, true, sums);
    else if (alloy)
        sum_forces(true, false, sums);
    else
        sum_forces(false, false, sums);
}
