/* spellings.c - what experiments and libraries call the coordinates of a four-vector, and which sets of them make one.
 */
#include "lang/values/vector.h"

/* The surest spelling comes first. Letter case does not count, and a dot stands for any separator.
 *
 *   pt eta phi mass          CMS               PT Eta Phi Mass, MET       Delphes
 *   pt eta phi m, e, mpx     ATLAS             PX PY PZ PE, M, MM         LHCb
 *   momentum.x, energy       EDM4hep           momentum.m_v1              HepMC3
 *   fP.fX, fE                TLorentzVector    fCoordinates.fPt           GenVector
 *   fPt fEta fPhi fM         ALICE */
static const char *const spellings[COORDINATE_COUNT][12] = {
    [PT] = {"pt", "fcoordinates.fpt", "fcoordinates.frho", "met", "fpt", "p.t", "perp"},
    [ETA] = {"eta", "fcoordinates.feta", "feta", "pseudorapidity"},
    [PHI] = {"phi", "fcoordinates.fphi", "fphi"},
    [MASS] = {"mass", "m", "fcoordinates.fm", "fmass", "fm", "mm"},
    [PX] = {"px", "momentum.x", "mpx", "fp.fx", "fcoordinates.fx", "fpx", "fx", "p.x", "momentum.m.v1"},
    [PY] = {"py", "momentum.y", "mpy", "fp.fy", "fcoordinates.fy", "fpy", "fy", "p.y", "momentum.m.v2"},
    [PZ] = {"pz", "momentum.z", "fp.fz", "fcoordinates.fz", "fpz", "fz", "p.z", "momentum.m.v3", "mpz"},
    [ENERGY] = {"e", "energy", "fe", "fcoordinates.ft", "fcoordinates.fe", "pe", "fenergy", "p.e", "momentum.e",
                "momentum.t", "momentum.m.v4"},
    [MOMENTUM] = {"p", "fcoordinates.fr", "fp", "ptot"},
    [THETA] = {"theta", "fcoordinates.ftheta", "ftheta"},
    [COS_THETA] = {"costheta", "cos.theta"},
    [RAPIDITY] = {"rapidity", "rap"},
    [ET] = {"et"},
    [MASS_SQUARED] = {"mass2"},
};

static bool is_spelt(const char *name, const char *spelling) {
    for (; *name && *spelling; name++, spelling++)
        if (*spelling == '.' ? !strchr("._:/", *name) : g_ascii_tolower(*name) != *spelling) return false;
    return *name == *spelling;
}

vector_part vector_part_named(const char *name, int *rank) {
    for (vector_part coordinate = 0; coordinate < COORDINATE_COUNT; coordinate++)
        for (*rank = 0; spellings[coordinate][*rank]; ++*rank)
            if (is_spelt(name, spellings[coordinate][*rank])) return coordinate;
    return PART_COUNT;
}

const char *coordinate_name(vector_part coordinate) { return spellings[coordinate][0]; }

/* The coordinate systems, the preferred one first: what each needs, and what may give its motion along the beam. */
static const struct {
    unsigned needs, along_beam[6];
    bool needs_angle, massless;
} systems[] = {
    {BIT(PX) | BIT(PY), .along_beam = {BIT(PZ), BIT(ETA), BIT(THETA), BIT(COS_THETA), BIT(RAPIDITY)}},
    {BIT(PT) | BIT(PHI), .along_beam = {BIT(ETA), BIT(PZ), BIT(THETA), BIT(COS_THETA), BIT(RAPIDITY)}},
    {BIT(MOMENTUM) | BIT(PHI), {BIT(ETA), BIT(THETA), BIT(COS_THETA)}, .needs_angle = true},
    {BIT(ET) | BIT(PHI), {BIT(ETA), BIT(THETA), BIT(COS_THETA), BIT(PZ), BIT(RAPIDITY)}, .massless = true},
};

static unsigned chosen_energy(unsigned there, unsigned along_beam) {
    unsigned usual = there & (BIT(ENERGY) | BIT(MASS));
    if (usual) return usual;
    if (there & BIT(MASS_SQUARED)) return BIT(MASS_SQUARED);
    return along_beam == BIT(RAPIDITY) ? 0 : there & BIT(ET);
}

unsigned chosen_coordinates(unsigned there) {
    for (size_t i = 0; i < G_N_ELEMENTS(systems); i++) {
        const unsigned *along_beam = systems[i].along_beam;
        while (*along_beam && !(there & *along_beam)) along_beam++;
        if ((there & systems[i].needs) != systems[i].needs || (systems[i].needs_angle && !*along_beam)) continue;
        if (systems[i].massless && (there & ENERGETIC) != BIT(ET)) continue;
        return systems[i].needs | *along_beam | chosen_energy(there, *along_beam);
    }
    return 0;
}

/* Names that may be a part but need not be, as patterns. `y` is a rapidity or a position, and `t` an energy or a time.
 */
typedef struct {
    const char *names[12], *words[20];
} hints;

static const hints along_beam_hints = {
    {"p", "pl", "p3", "ptot", "mom", "momentum", "lambda", "dip", "costh", "th"},
    {"eta*", "*pz", "*theta*", "*rapidity*", "rap", "polar", "abseta", "geneta", "trueeta", "sceta", "tanl*", "tgl",
     "zenith"},
};
static const hints energetic_hints = {
    {"et", "mt", "m0", "m2", "p0", "tau"},
    {"*mass*", "*energy*", "e", "m", "pe", "mm", "en", "ene", "ke", "ekin", "etot", "etrue", "truee", "egen", "gene",
     "ereco", "minv", "invm", "msoftdrop"},
};

/* Words that make a name that of something else, such as energyErr or sumE. */
static const char *const other_things[] = {"err*",  "unc*",  "sigma*", "cov*", "res",    "resolution", "sum",
                                           "frac*", "ratio", "over",   "iso*", "*cone*", "delta",      "d",
                                           "loss",  "width", "chi*",   "sf",   NULL};

/* CMS's photons are massless, and have these beside their momentum. */
static const char *const known_others[] = {"eCorr", "energyRaw", NULL};

static bool matches_any(const char *const *patterns, const char *text) {
    for (; *patterns; patterns++)
        if (g_pattern_match_simple(*patterns, text)) return true;
    return false;
}

/* In lower case: "true_E" and "trueE" both give "true" and "e". */
static char **words_of(const char *name) {
    g_autoptr(GString) spaced = g_string_new(NULL);
    for (const char *p = name; *p; p++) {
        if (p > name && g_ascii_isupper(*p) && (g_ascii_islower(p[-1]) || g_ascii_islower(p[1])))
            g_string_append_c(spaced, ' ');
        g_string_append_c(spaced, g_ascii_isalpha(*p) ? g_ascii_tolower(*p) : ' ');
    }
    return g_strsplit(spaced->str, " ", -1);
}

bool may_stand_for(unsigned group, const char *name, bool measured, bool has_position) {
    const hints *hint = group == ALONG_BEAM ? &along_beam_hints : &energetic_hints;
    g_autofree char *whole = g_ascii_strdown(name, -1);
    if (BIT(vector_part_named(name, &(int){0})) & group || matches_any(hint->names, whole)) return true;
    if (!has_position && group == ALONG_BEAM && (is_spelt(name, "y") || is_spelt(name, "z"))) return true;
    if (!has_position && group == ENERGETIC && is_spelt(name, "t")) return true;
    if (!measured || g_strv_contains(known_others, name)) return false;
    g_auto(GStrv) words = words_of(name);
    bool hinted = false;
    for (char **each = words; *each; each++) {
        if (matches_any(other_things, *each)) return false;
        hinted |= matches_any(hint->words, *each);
    }
    return hinted;
}
