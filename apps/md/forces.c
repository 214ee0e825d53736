/* forces.c - the pair loop, four neighbours at a time.
 *
 * A site is one vector (x, y, z, 0), so a neighbour costs one load and its reaction one store, with no gather. Four
 * separations are transposed to give four squared distances, and the potential works on those. The spare lane of the
 * sums collects the energy. The compiler maps the vectors onto whatever the CPU has. */
#include "lanes.h"

/* For four pairs. */
typedef struct {
    md_vector force_over_r, energy;
    mask too_close;
} response;

INLINE response lennard_jones(const md_pair *pair, md_vector r2, mask inside) {
    double sigma2 = pair->sigma * pair->sigma, sigma6 = sigma2 * sigma2 * sigma2;
    double attraction = 4 * pair->epsilon * sigma6, repulsion = attraction * sigma6;
    md_vector inverse2 = where(inside, 1 / r2), inverse4 = inverse2 * inverse2, inverse6 = inverse4 * inverse2;
    double edge2 = 1 / (pair->cutoff * pair->cutoff), edge6 = edge2 * edge2 * edge2;
    double shift = pair->shifted * edge6 * (repulsion * edge6 - attraction);
    return (response){.force_over_r = inverse4 * inverse4 * (12 * repulsion * inverse6 - 6 * attraction),
                      .energy = where(inside, inverse6 * (repulsion * inverse6 - attraction) - shift)};
}

/* Lennard-Jones between the atom `i` and the sites `j`, with the parameters of their types. */
INLINE response mixed(const md_pair *pair, md_vector r2, size_t i, const uint32_t *j) {
    const uint8_t *types = md.site_types.data;
    md_vector epsilon = {0}, sigma = {0}, cutoff = {0};
    for (int lane = 0; lane < MD_LANES; lane++) {
        const double *given = pair->samples + (size_t)3 * (types[i] * MD_TYPE_SLOTS + types[j[lane]]);
        epsilon[lane] = given[0], sigma[lane] = given[1], cutoff[lane] = given[2];
    }
    mask inside = r2 < cutoff * cutoff;
    md_vector inverse2 = where(inside, 1 / r2), s2 = sigma * sigma * inverse2, s6 = s2 * s2 * s2;
    md_vector edge2 = sigma * sigma / (cutoff * cutoff), edge6 = edge2 * edge2 * edge2 * (double)pair->shifted;
    return (response){.force_over_r = 24 * epsilon * s6 * (2 * s6 - 1) * inverse2,
                      .energy = where(inside, 4 * epsilon * (s6 * (s6 - 1) - edge6 * (edge6 - 1)))};
}

INLINE response tabulated(const md_pair *pair, md_vector r2, mask inside) {
    double per_length = (pair->points - 1) / (pair->cutoff - pair->r_min);
    int last = (int)pair->points - 2;
    md_vector r = root(r2), c[MD_LANES];
    mask too_close = r < pair->r_min;
    md_vector t = where(inside & ~too_close, (r - pair->r_min) * per_length), whole;
    for (int lane = 0; lane < MD_LANES; lane++) {
        int interval = (int)t[lane] < last ? (int)t[lane] : last;
        c[lane] = pair->cubics[interval];
        whole[lane] = interval;
    }
    t -= whole;
    transpose(c);
    return (response){.force_over_r = where(inside, (c[1] + t * (2 * c[2] + 3 * t * c[3])) * -per_length / r),
                      .energy = where(inside, c[0] + t * (c[1] + t * (c[2] + t * c[3]))),
                      .too_close = too_close};
}

INLINE response called(const md_pair *pair, md_vector r2, mask inside) {
    response out = {0};
    for (int lane = 0; lane < MD_LANES; lane++) {
        if (!inside[lane]) continue;
        double r = sqrt(r2[lane]), force = 0;
        out.energy[lane] = pair->function(r, &force);
        out.force_over_r[lane] = force / r;
    }
    return out;
}

/* Adds each site's force, and its energy if wanted, to `sums`. Returns an atom with a neighbour too close, or -1. */
INLINE int64_t pair_loop(md_pair_kind kind, bool energies, md_vector *restrict sums) {
    const md_pair pair = md.pair;
    const md_vector *restrict sites = md.sites.data;
    const size_t *list_start = md.list_start.data, count = md.atoms.count;
    const uint32_t *lists = md.lists.data;
    int64_t crowded = -1;
    double virial = 0;
    for (size_t i = 0; i < count; i++) {
        md_vector here = sites[i], sum = {0};
        mask too_close = {0};
        for (const uint32_t *j = lists + list_start[i], *end = lists + list_start[i + 1]; j < end; j += MD_LANES) {
            md_vector apart[MD_LANES], r2 = separate(here, sites, j, apart);
            mask inside = r2 < pair.cutoff * pair.cutoff;
            response got;
            if (kind == MD_LENNARD_JONES)
                got = lennard_jones(&pair, r2, inside);
            else if (kind == MD_TABLE)
                got = tabulated(&pair, r2, inside);
            else if (kind == MD_MIXTURE)
                got = mixed(&pair, r2, i, j);
            else
                got = called(&pair, r2, inside);
            too_close |= got.too_close;
            for (int lane = 0; lane < MD_LANES; lane++) {
                md_vector force = apart[lane] * got.force_over_r[lane], half = {0, 0, 0, got.energy[lane] / 2};
                sum += energies ? force + half : force;
                sums[j[lane]] -= energies ? force - half : force;
                if (energies) virial += got.force_over_r[lane] * r2[lane] * (j[lane] < count ? 1 : 0.5);
            }
        }
        sums[i] += sum;
        if (too_close[0] | too_close[1] | too_close[2] | too_close[3]) crowded = i;
    }
    if (energies) md.virial = virial;
    return crowded;
}

/* Constant arguments give each case a loop of its own. */
static int64_t sum_pairs(bool energies, md_vector *sums) {
    if (md.pair.kind == MD_LENNARD_JONES)
        return energies ? pair_loop(MD_LENNARD_JONES, true, sums) : pair_loop(MD_LENNARD_JONES, false, sums);
    if (md.pair.kind == MD_TABLE) return energies ? pair_loop(MD_TABLE, true, sums) : pair_loop(MD_TABLE, false, sums);
    if (md.pair.kind == MD_MIXTURE)
        return energies ? pair_loop(MD_MIXTURE, true, sums) : pair_loop(MD_MIXTURE, false, sums);
    return pair_loop(MD_FUNCTION, energies, sums);
}

static void unpack_forces(size_t count, const double *restrict sums, double *restrict fx, double *restrict fy,
                          double *restrict fz) {
    for (size_t i = 0; i < count; i++)
        fx[i] = sums[MD_LANES * i], fy[i] = sums[MD_LANES * i + 1], fz[i] = sums[MD_LANES * i + 2];
}

bool md_compute(int wanted) {
    static md_buffer space;
    const md_atoms *a = &md.atoms;
    size_t sites = a->count + md.domain.ghosts + 1;
    md_vector *sums = memset(md_reserve(&space, sites, sizeof *sums), 0, sites * sizeof *sums);
    int64_t crowded = -1;
    if (md.pair.kind == MD_EAM)
        md_sum_eam(wanted, sums);
    else
        crowded = sum_pairs(wanted & MD_ENERGIES, sums);
    if (wanted & MD_FORCES) unpack_forces(a->count, (const double *)sums, a->fx, a->fy, a->fz);
    md.measured = wanted & MD_ENERGIES;
    for (size_t i = 0; md.measured && i < a->count; i++) a->pe[i] = sums[i][3];
    return crowded < 0 || md_fail("at step %ld atom %lld is closer to another than the table's r_min of %g", md_step,
                                  (long long)a->id[crowded], md.pair.r_min);
}
