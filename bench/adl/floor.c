/* floor.c - what an ADL query costs at the least: decompressing the columns that it needs, plus a loop written by hand
 * for that query alone, in float32 and with fast maths.
 *
 *   adl_floor QUERY FILE     prints {"decompress": SECONDS, "loop": SECONDS, "q1": [underflow, 100 bins, overflow]}
 *
 * Starting up, reading the file and swapping bytes are left out of both times. */
#include <barn/source.h>
#include <internal/source.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCH = 2048, MOST_OBJECTS = 32 * BATCH, MOST_COLUMNS = 12, BINS = 100 };

static uint64_t counts[2][BINS + 2];

/* NanoAOD keeps few bits of each number, so many values lie exactly on an edge. A little is added to the position, or
 * the rounding of the factor would put them in the bin below. */
static int bin_of(float x, float low, float high) {
    return (int)fminf(fmaxf((x - low) * (BINS / (high - low)) + 1.00002F, 0), BINS + 1);
}

static void fill(int histogram, float x, float low, float high) { counts[histogram][bin_of(x, low, high)]++; }

static void fill_all(const float *x, size_t count, float low, float high) {
    static int bins[MOST_OBJECTS];
    for (size_t i = 0; i < count; i++) bins[i] = bin_of(x[i], low, high);
    for (size_t i = 0; i < count; i++) counts[0][bins[i]]++;
}

/* The objects of one kind in a batch, from consecutive columns. */
typedef struct {
    uint32_t start[BATCH + 1];
    const float *pt, *eta, *phi, *mass, *btag;
    const int32_t *charge;
} objects;

static size_t take(objects *o, const barn_column *columns, int count) {
    const void *values[5] = {0};
    for (int i = 0; i < count; i++) values[i] = (const float *)columns[i].values + columns[i].offsets[0][0];
    o->pt = values[0], o->eta = values[1], o->phi = values[2], o->mass = values[3], o->btag = values[4];
    o->charge = values[4];
    for (size_t i = 0; i <= columns->rows; i++) o->start[i] = columns->offsets[0][i] - columns->offsets[0][0];
    if (o->start[columns->rows] > MOST_OBJECTS) abort();
    return o->start[columns->rows];
}

/* Four-vectors of the objects in the events that have at least `least` of them, and where each event's begin. */
typedef struct {
    size_t event_count;
    uint32_t event[BATCH], start[BATCH + 1];
    float x[MOST_OBJECTS], y[MOST_OBJECTS], z[MOST_OBJECTS], e[MOST_OBJECTS];
} vectors;

static void make_vectors(vectors *v, const objects *o, size_t rows, uint32_t least) {
    static float pt[MOST_OBJECTS], eta[MOST_OBJECTS], phi[MOST_OBJECTS], mass[MOST_OBJECTS];
    size_t n = 0, events = 0;
    for (size_t i = 0; i < rows; i++) v->event[events] = i, events += o->start[i + 1] - o->start[i] >= least;
    for (size_t i = 0; i < events; i++) {
        v->start[i] = n;
        for (size_t k = o->start[v->event[i]]; k < o->start[v->event[i] + 1]; k++, n++)
            pt[n] = o->pt[k], eta[n] = o->eta[k], phi[n] = o->phi[k], mass[n] = o->mass[k];
    }
    v->start[events] = n, v->event_count = events;
    for (size_t k = 0; k < n; k++) v->x[k] = pt[k] * cosf(phi[k]);
    for (size_t k = 0; k < n; k++) v->y[k] = pt[k] * sinf(phi[k]);
    for (size_t k = 0; k < n; k++) {
        float w = expf(eta[k]), z = 0.5F * pt[k] * (w - 1 / w);
        v->z[k] = z, v->e[k] = sqrtf(pt[k] * pt[k] + z * z + mass[k] * mass[k]);
    }
}

static float mass_of(float x, float y, float z, float e) { return sqrtf(fmaxf(e * e - x * x - y * y - z * z, 0)); }

static float pair_mass(const vectors *v, size_t a, size_t b) {
    return mass_of(v->x[a] + v->x[b], v->y[a] + v->y[b], v->z[a] + v->z[b], v->e[a] + v->e[b]);
}

static objects jets, leptons[2];
static vectors p4[2];
static float picked[MOST_OBJECTS];

static void q1(const barn_column *c) { fill_all(c->values, c->rows, 0, 2000); }

static void q2(const barn_column *c) {
    size_t n = take(&jets, c, 1);
    fill_all(jets.pt, n, 15, 60);
}

static void q3(const barn_column *c) {
    size_t n = take(&jets, c, 2), kept = 0;
    for (size_t k = 0; k < n; k++) picked[kept] = jets.pt[k], kept += fabsf(jets.eta[k]) < 1;
    fill_all(picked, kept, 15, 60);
}

static void q4(const barn_column *c) {
    static uint32_t hard[MOST_OBJECTS + 1]; /* a running count */
    size_t n = take(&jets, c, 1), kept = 0;
    for (size_t k = 0; k < n; k++) hard[k + 1] = hard[k] + (jets.pt[k] > 40);
    for (size_t i = 0; i < c->rows; i++)
        picked[kept] = ((const float *)c[1].values)[i], kept += hard[jets.start[i + 1]] - hard[jets.start[i]] >= 2;
    fill_all(picked, kept, 0, 2000);
}

static void q5(const barn_column *c) {
    size_t kept = 0;
    take(leptons, c, 5);
    make_vectors(p4, leptons, c->rows, 2);
    for (size_t i = 0; i < p4->event_count; i++) {
        const int32_t *charge = leptons->charge + leptons->start[p4->event[i]];
        size_t first = p4->start[i], n = p4->start[i + 1] - first;
        bool found = false;
        for (size_t a = 0; a < n; a++)
            for (size_t b = a + 1; b < n; b++)
                found |= (charge[a] != charge[b]) & (fabsf(pair_mass(p4, first + a, first + b) - 90) < 30);
        picked[kept] = ((const float *)c[5].values)[p4->event[i]], kept += found;
    }
    fill_all(picked, kept, 0, 2000);
}

static void q6(const barn_column *c) {
    take(&jets, c, 5);
    make_vectors(p4, &jets, c->rows, 3);
    for (size_t i = 0; i < p4->event_count; i++) {
        size_t first = p4->start[i], n = p4->start[i + 1] - first;
        const float *x = p4->x + first, *y = p4->y + first, *z = p4->z + first, *e = p4->e + first;
        uint64_t best = UINT64_MAX; /* the distance's bits, then the three places */
        for (size_t a = 0; a < n; a++)
            for (size_t b = a + 1; b < n; b++)
                for (size_t k = b + 1; k < n; k++) {
                    float mass =
                        mass_of(x[a] + x[b] + x[k], y[a] + y[b] + y[k], z[a] + z[b] + z[k], e[a] + e[b] + e[k]);
                    uint32_t bits;
                    memcpy(&bits, &(float){fabsf(mass - 172.5F)}, sizeof bits);
                    uint64_t rank = (uint64_t)bits << 32 | a << 16 | b << 8 | k;
                    best = rank < best ? rank : best;
                }
        size_t a = best >> 16 & 255, b = best >> 8 & 255, k = best & 255;
        const float *btag = jets.btag + jets.start[p4->event[i]];
        float px = x[a] + x[b] + x[k], py = y[a] + y[b] + y[k];
        fill(0, sqrtf(px * px + py * py), 15, 40);
        fill(1, fmaxf(fmaxf(btag[a], btag[b]), btag[k]), 0, 1);
    }
}

static bool is_near(const objects *l, size_t event, float eta, float phi) {
    bool near = false;
    for (size_t k = l->start[event]; k < l->start[event + 1]; k++) {
        float d_eta = eta - l->eta[k], turn = fabsf(phi - l->phi[k]), d_phi = fminf(turn, 2 * (float)M_PI - turn);
        near |= (l->pt[k] > 10) & (d_eta * d_eta + d_phi * d_phi < 0.16F);
    }
    return near;
}

static void q7(const barn_column *c) {
    static uint32_t owner[MOST_OBJECTS + 1], hard[MOST_OBJECTS];
    float sums[BATCH] = {0};
    size_t n = take(&jets, c, 3), hard_count = 0, kept = 0;
    take(&leptons[0], c + 3, 3), take(&leptons[1], c + 6, 3);
    memset(owner, 0, (n + 1) * sizeof *owner);
    for (size_t i = 1; i < c->rows; i++) owner[jets.start[i]] = i;
    for (size_t k = 1; k < n; k++) owner[k] = owner[k] > owner[k - 1] ? owner[k] : owner[k - 1];
    for (size_t k = 0; k < n; k++) hard[hard_count] = k, hard_count += jets.pt[k] > 30;
    for (size_t j = 0; j < hard_count; j++) {
        size_t k = hard[j], i = owner[k];
        bool near =
            is_near(&leptons[0], i, jets.eta[k], jets.phi[k]) || is_near(&leptons[1], i, jets.eta[k], jets.phi[k]);
        sums[i] += near ? 0 : jets.pt[k];
    }
    for (size_t i = 0; i < c->rows; i++) picked[kept] = sums[i], kept += sums[i] > 0;
    fill_all(picked, kept, 15, 200);
}

typedef struct {
    float distance;
    int flavour;
    size_t a, b;
} z_candidate;

static void q8(const barn_column *c) {
    static z_candidate best[BATCH];
    for (size_t i = 0; i < c->rows; i++) best[i].distance = 1e30F;
    for (int flavour = 0; flavour < 2; flavour++) {
        const objects *l = &leptons[flavour];
        take(&leptons[flavour], c + 5 * flavour, 5);
        make_vectors(p4, l, c->rows, 2);
        for (size_t j = 0; j < p4->event_count; j++) {
            size_t i = p4->event[j], first = p4->start[j], n = p4->start[j + 1] - first, own = l->start[i];
            for (size_t a = 0; a < n; a++)
                for (size_t b = a + 1; b < n; b++) {
                    float distance = fabsf(pair_mass(p4, first + a, first + b) - 91.2F);
                    if (l->charge[own + a] != l->charge[own + b] && distance < best[i].distance)
                        best[i] = (z_candidate){distance, flavour, own + a, own + b};
                }
        }
    }
    for (size_t i = 0; i < c->rows; i++) {
        size_t n = leptons[0].start[i + 1] - leptons[0].start[i] + leptons[1].start[i + 1] - leptons[1].start[i];
        if ((n < 3) | (best[i].distance == 1e30F)) continue;
        float pt = -1, phi = 0, met = ((const float *)c[10].values)[i], met_phi = ((const float *)c[11].values)[i];
        for (int flavour = 0; flavour < 2; flavour++)
            for (size_t k = leptons[flavour].start[i]; k < leptons[flavour].start[i + 1]; k++)
                if ((flavour != best[i].flavour || (k != best[i].a && k != best[i].b)) && leptons[flavour].pt[k] > pt)
                    pt = leptons[flavour].pt[k], phi = leptons[flavour].phi[k];
        fill(0, sqrtf(2 * pt * met * (1 - cosf(met_phi - phi))), 15, 250);
    }
}

#define DIRECTION(kind) kind "_pt", kind "_eta", kind "_phi"
#define LEPTON(kind) DIRECTION(kind), kind "_mass", kind "_charge"

static const struct {
    void (*loop)(const barn_column *columns);
    const char *histograms[2], *columns[MOST_COLUMNS + 1];
} queries[] = {
    {q1, {"q1"}, {"MET_pt"}},
    {q2, {"q2"}, {"Jet_pt"}},
    {q3, {"q3"}, {"Jet_pt", "Jet_eta"}},
    {q4, {"q4"}, {"Jet_pt", "MET_pt"}},
    {q5, {"q5"}, {LEPTON("Muon"), "MET_pt"}},
    {q6, {"q6a", "q6b"}, {DIRECTION("Jet"), "Jet_mass", "Jet_btag"}},
    {q7, {"q7"}, {DIRECTION("Jet"), DIRECTION("Muon"), DIRECTION("Electron")}},
    {q8, {"q8"}, {LEPTON("Muon"), LEPTON("Electron"), "MET_pt", "MET_phi"}},
};

static barn_error err;

static void check(bool ok) {
    if (ok) return;
    fprintf(stderr, "%s\n", err.message);
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Returns the seconds spent in the query's loop. */
static double run(barn_reader *reader, size_t column_count, void (*loop)(const barn_column *columns)) {
    double seconds = 0;
    barn_partition partition;
    for (uint64_t index = 0; check(barn_reader_seek(reader, index, &partition, &err)), partition.exists; index++)
        for (uint64_t first = 0; first < partition.rows; first += BATCH) {
            barn_rows rows = {.first = first, .count = partition.rows - first < BATCH ? partition.rows - first : BATCH};
            barn_column columns[MOST_COLUMNS];
            for (size_t i = 0; i < column_count; i++) check(barn_reader_read(reader, i, &rows, &columns[i], &err));
            double start = now();
            loop(columns);
            seconds += now() - start;
        }
    return seconds;
}

int main(int argc, char **argv) {
    size_t query = argc == 3 ? strtoul(argv[1], NULL, 10) - 1 : 8, columns[MOST_COLUMNS], count = 0;
    if (query >= 8) return fputs("usage: adl_floor QUERY(1-8) FILE\n", stderr), 2;
    barn_source *source = barn_source_open_url(argv[2], NULL, NULL, &err);
    check(source);
    for (; queries[query].columns[count]; count++)
        check(barn_source_find(source, queries[query].columns[count], &columns[count], &err));
    barn_reader *reader = barn_reader_new(source, columns, count, &err);
    check(reader);
    double loop = run(reader, count, queries[query].loop);
    printf("{\"decompress\": %g, \"loop\": %g", 1e-9 * (double)barn_reader_cost(reader).decompress_ns, loop);
    for (int h = 0; h < 2 && queries[query].histograms[h]; h++) {
        printf(", \"%s\": [", queries[query].histograms[h]);
        for (int bin = 0; bin < BINS + 2; bin++)
            printf("%llu%s", (unsigned long long)counts[h][bin], bin <= BINS ? ", " : "]");
    }
    puts("}");
    barn_reader_free(reader);
    barn_source_close(source);
    return 0;
}
