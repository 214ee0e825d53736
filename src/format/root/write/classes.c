/* classes.c - see classes.h. Versions and checksums are as ROOT 6 itself records them. */
#include "format/root/write/classes.h"
#include "format/root/streamer.h"

typedef struct {
    const char *name;
    int type;
    const char *type_name;
    int size; /* in ROOT's memory; for a number, in the file too */
    double value;
} member;

typedef struct {
    const char *name;
    int version;
    uint32_t checksum;
    const member *members; /* ends with a NULL name */
} class_info;

/* clang-format off */
#define CLASS(name, version, checksum, ...) {name, version, checksum, (const member[]){__VA_ARGS__, {0}}}
#define BASE(name) {name, ROOT_TYPE_BASE, "BASE", 0, 0}
#define TOBJECT {"TObject", ROOT_TYPE_TOBJECT, "BASE", 0, 0}
#define TNAMED {"TNamed", ROOT_TYPE_TNAMED, "BASE", 0, 0}
#define SHORT(name, value) {name, ROOT_TYPE_SHORT, "short", 2, value}
#define INT(name, value) {name, ROOT_TYPE_INT, "int", 4, value}
#define LONG(name) {name, ROOT_TYPE_LONG64, "Long64_t", 8, 0}
#define BOOL(name) {name, ROOT_TYPE_BOOL, "bool", 1, 0}
#define USHORT(name) {name, ROOT_TYPE_USHORT, "unsigned short", 2, 0}
#define ULONG(name) {name, ROOT_TYPE_ULONG64, "ULong64_t", 8, 0}
#define COUNTER(name) {name, ROOT_TYPE_COUNTER, "int", 4, 0}
#define LONGS(name) {name, ROOT_TYPE_POINTER_TO + ROOT_TYPE_LONG64, "Long64_t*", 8, 0}
#define POINTER(name, class_name) {name, ROOT_TYPE_OBJECT_POINTER, class_name "*", 8, 0}
#define OBJECTS(name) {name, ROOT_TYPE_OBJECT, "TObjArray", 64, 0}
#define FEATURES {"fIOFeatures", ROOT_TYPE_ANY, "ROOT::TIOFeatures", 1, 0}
#define LEAF(name, checksum, type, type_name, size) \
    CLASS(name, 1, checksum, BASE("TLeaf"), {"fMinimum", type, type_name, size, 0}, {"fMaximum", type, type_name, size, 0})
#define FLOAT(name, value) {name, ROOT_TYPE_FLOAT, "float", 4, value}
#define DOUBLE(name, value) {name, ROOT_TYPE_DOUBLE, "double", 8, value}
#define STRING(name) {name, ROOT_TYPE_TSTRING, "TString", 24, 0}
#define ARRAY(name) {name, ROOT_TYPE_ANY, "TArrayD", 24, 0}
#define DOUBLES(name) {name, ROOT_TYPE_POINTER_TO + ROOT_TYPE_DOUBLE, "double*", 8, 0}
#define PROFILE(name, version, checksum, base, big, small) \
    CLASS(name, version, checksum, BASE(base), ARRAY("fBinEntries"), {"fErrorMode", ROOT_TYPE_INT, "EErrorType", 4, 0}, \
          DOUBLE("f" big "min", 0), DOUBLE("f" big "max", 0), DOUBLE("fTsumw" small, 0), \
          DOUBLE("fTsumw" small "2", 0), ARRAY("fBinSumw2"))
#define AXIS(name) {name, ROOT_TYPE_OBJECT, "TAxis", 216, 0}

static const class_info classes[] = {
    CLASS("TH1D", 3, 0xf9b1569f, BASE("TH1"), BASE("TArrayD")),
    CLASS("TH2D", 4, 0x7fba82f0, BASE("TH2"), BASE("TArrayD")),
    CLASS("TH3D", 4, 0x64b9ff86, BASE("TH3"), BASE("TArrayD")),
    CLASS("TH1", 8, 0x1c3740c4, TNAMED, BASE("TAttLine"), BASE("TAttFill"), BASE("TAttMarker"), INT("fNcells", 0),
          AXIS("fXaxis"), AXIS("fYaxis"), AXIS("fZaxis"), SHORT("fBarOffset", 0), SHORT("fBarWidth", 1000),
          DOUBLE("fEntries", 0), DOUBLE("fTsumw", 0), DOUBLE("fTsumw2", 0), DOUBLE("fTsumwx", 0),
          DOUBLE("fTsumwx2", 0), DOUBLE("fMaximum", -1111), DOUBLE("fMinimum", -1111), DOUBLE("fNormFactor", 0),
          ARRAY("fContour"), ARRAY("fSumw2"), STRING("fOption"),
          {"fFunctions", ROOT_TYPE_OWNED_OBJECT, "TList*", 8, 0},
          {"fBufferSize", ROOT_TYPE_COUNTER, "int", 4, 0},
          {"fBuffer", ROOT_TYPE_POINTER_TO + ROOT_TYPE_DOUBLE, "double*", 8, 0},
          {"fBinStatErrOpt", ROOT_TYPE_INT, "TH1::EBinErrorOpt", 4, 0},
          {"fStatOverflows", ROOT_TYPE_INT, "TH1::EStatOverflows", 4, 2}),
    CLASS("TH2", 5, 0x0182347f, BASE("TH1"), DOUBLE("fScalefactor", 1), DOUBLE("fTsumwy", 0), DOUBLE("fTsumwy2", 0),
          DOUBLE("fTsumwxy", 0)),
    CLASS("TH3", 6, 0x42d2445f, BASE("TH1"), BASE("TAtt3D"), DOUBLE("fTsumwy", 0), DOUBLE("fTsumwy2", 0),
          DOUBLE("fTsumwxy", 0), DOUBLE("fTsumwz", 0), DOUBLE("fTsumwz2", 0), DOUBLE("fTsumwxz", 0),
          DOUBLE("fTsumwyz", 0)),
    PROFILE("TProfile", 7, 0x4bedee54, "TH1D", "Y", "y"),
    PROFILE("TProfile2D", 8, 0x36a142ac, "TH2D", "Z", "z"),
    PROFILE("TProfile3D", 8, 0xf60c6814, "TH3D", "T", "t"),
    CLASS("TEfficiency", 2, 0x52931aeb, TNAMED, BASE("TAttLine"), BASE("TAttFill"), BASE("TAttMarker"),
          DOUBLE("fBeta_alpha", 1), DOUBLE("fBeta_beta", 1),
          {"fBeta_bin_params", ROOT_TYPE_CUSTOM, "vector<pair<double,double> >", 24, 0},
          DOUBLE("fConfLevel", 0.682689492137),
          {"fFunctions", ROOT_TYPE_OWNED_OBJECT, "TList*", 8, 0},
          POINTER("fPassedHistogram", "TH1"),
          {"fStatisticOption", ROOT_TYPE_INT, "TEfficiency::EStatOption", 4, 0},
          POINTER("fTotalHistogram", "TH1"), DOUBLE("fWeight", 1)),
    CLASS("TGraph", 4, 0x05f7f465, TNAMED, BASE("TAttLine"), BASE("TAttFill"), BASE("TAttMarker"), COUNTER("fNpoints"),
          DOUBLES("fX"), DOUBLES("fY"), POINTER("fFunctions", "TList"), POINTER("fHistogram", "TH1F"),
          DOUBLE("fMinimum", -1111), DOUBLE("fMaximum", -1111)),
    CLASS("TGraphErrors", 3, 0x2a7ce30f, BASE("TGraph"), DOUBLES("fEX"), DOUBLES("fEY")),
    CLASS("TGraphAsymmErrors", 3, 0xcc46af3b, BASE("TGraph"), DOUBLES("fEXlow"), DOUBLES("fEXhigh"), DOUBLES("fEYlow"),
          DOUBLES("fEYhigh")),
    CLASS("TAxis", 10, 0x5a496e70, TNAMED, BASE("TAttAxis"), INT("fNbins", 1), DOUBLE("fXmin", 0), DOUBLE("fXmax", 1),
          ARRAY("fXbins"), INT("fFirst", 0), INT("fLast", 0),
          {"fBits2", ROOT_TYPE_USHORT, "unsigned short", 2, 0},
          {"fTimeDisplay", ROOT_TYPE_BOOL, "bool", 1, 0},
          STRING("fTimeFormat"),
          {"fLabels", ROOT_TYPE_OBJECT_POINTER, "THashList*", 8, 0},
          {"fModLabs", ROOT_TYPE_OBJECT_POINTER, "TList*", 8, 0}),
    CLASS("TAttAxis", 4, 0x5c6fff3e, INT("fNdivisions", 510), SHORT("fAxisColor", 1), SHORT("fLabelColor", 1),
          SHORT("fLabelFont", 42), FLOAT("fLabelOffset", 0.005), FLOAT("fLabelSize", 0.035),
          FLOAT("fTickLength", 0.03), FLOAT("fTitleOffset", 1), FLOAT("fTitleSize", 0.035), SHORT("fTitleColor", 1),
          SHORT("fTitleFont", 42)),
    CLASS("TAttLine", 2, 0x94074549, SHORT("fLineColor", 602), SHORT("fLineStyle", 1), SHORT("fLineWidth", 1)),
    CLASS("TAttFill", 2, 0xffd92a92, SHORT("fFillColor", 0), SHORT("fFillStyle", 1001)),
    CLASS("TAttMarker", 2, 0x291d8bec, SHORT("fMarkerColor", 1), SHORT("fMarkerStyle", 1), FLOAT("fMarkerSize", 1)),
    CLASS("TAtt3D", 1, 0x0000757a, {0}),
    CLASS("TNamed", 1, 0xdfb74a3c, TOBJECT, STRING("fName"), STRING("fTitle")),
    CLASS("TObject", 1, 0x901bc02d,
          {"fUniqueID", ROOT_TYPE_UINT, "unsigned int", 4, 0},
          {"fBits", ROOT_TYPE_BITS, "unsigned int", 4, 0}),
    CLASS("TString", 2, 0x00017419, {0}),
    CLASS("THashList", 0, 0xcc7e49c1, BASE("TList")),
    CLASS("TList", 5, 0x69c5c3bb, BASE("TSeqCollection")),
    CLASS("TSeqCollection", 0, 0xfc6c3bc6, BASE("TCollection")),
    CLASS("TCollection", 3, 0x57e3cb9c, TOBJECT, STRING("fName"), INT("fSize", 0)),
    /* From here on, only in a file of rows. */
    CLASS("TTree", 20, 0x7264e07f, TNAMED, BASE("TAttLine"), BASE("TAttFill"), BASE("TAttMarker"), LONG("fEntries"),
          LONG("fTotBytes"), LONG("fZipBytes"), LONG("fSavedBytes"), LONG("fFlushedBytes"), DOUBLE("fWeight", 1),
          INT("fTimerInterval", 0), INT("fScanField", 0), INT("fUpdate", 0), INT("fDefaultEntryOffsetLen", 0),
          COUNTER("fNClusterRange"), LONG("fMaxEntries"), LONG("fMaxEntryLoop"), LONG("fMaxVirtualSize"),
          LONG("fAutoSave"), LONG("fAutoFlush"), LONG("fEstimate"), LONGS("fClusterRangeEnd"), LONGS("fClusterSize"),
          FEATURES, OBJECTS("fBranches"), OBJECTS("fLeaves"), POINTER("fAliases", "TList"), ARRAY("fIndexValues"),
          {"fIndex", ROOT_TYPE_ANY, "TArrayI", 24, 0},
          POINTER("fTreeIndex", "TVirtualIndex"), POINTER("fFriends", "TList"), POINTER("fUserInfo", "TList"),
          POINTER("fBranchRef", "TBranchRef")),
    CLASS("ROOT::TIOFeatures", 1, ROOT_FEATURES_CHECKSUM, {"fIOBits", ROOT_TYPE_UCHAR, "unsigned char", 1, 0}),
    CLASS("TBranch", 13, 0x10978aac, TNAMED, BASE("TAttFill"), INT("fCompress", 0), INT("fBasketSize", 0),
          INT("fEntryOffsetLen", 0), INT("fWriteBasket", 0), LONG("fEntryNumber"), FEATURES, INT("fOffset", 0),
          COUNTER("fMaxBaskets"), INT("fSplitLevel", 0), LONG("fEntries"), LONG("fFirstEntry"), LONG("fTotBytes"),
          LONG("fZipBytes"), OBJECTS("fBranches"), OBJECTS("fLeaves"), OBJECTS("fBaskets"),
          {"fBasketBytes", ROOT_TYPE_POINTER_TO + ROOT_TYPE_INT, "int*", 4, 0},
          LONGS("fBasketEntry"), LONGS("fBasketSeek"), STRING("fFileName")),
    CLASS("TBranchElement", 10, 0xe74f5e63, BASE("TBranch"), STRING("fClassName"), STRING("fParentName"),
          STRING("fClonesName"),
          {"fCheckSum", ROOT_TYPE_UINT, "unsigned int", 4, 0},
          SHORT("fClassVersion", 0), INT("fID", 0), INT("fType", 0), INT("fStreamerType", 0), INT("fMaximum", 0),
          POINTER("fBranchCount", "TBranchElement"), POINTER("fBranchCount2", "TBranchElement")),
    CLASS("TLeaf", 2, 0x6d1e8152, TNAMED, INT("fLen", 1), INT("fLenType", 0), INT("fOffset", 0), BOOL("fIsRange"),
          BOOL("fIsUnsigned"), POINTER("fLeafCount", "TLeaf")),
    LEAF("TLeafO", 0x02ae48d3, ROOT_TYPE_BOOL, "bool", 1),
    LEAF("TLeafB", 0x0f1e4b5e, ROOT_TYPE_CHAR, "char", 1),
    LEAF("TLeafS", 0x150ceecf, ROOT_TYPE_SHORT, "short", 2),
    LEAF("TLeafI", 0x7e6aae19, ROOT_TYPE_INT, "int", 4),
    LEAF("TLeafL", 0xde320862, ROOT_TYPE_LONG64, "Long64_t", 8),
    LEAF("TLeafF", 0x3add9d72, ROOT_TYPE_FLOAT, "float", 4),
    LEAF("TLeafD", 0x118e8776, ROOT_TYPE_DOUBLE, "double", 8),
    CLASS("TLeafElement", 1, 0xa04f8893, BASE("TLeaf"), INT("fID", 0), INT("fType", 0)),
    CLASS("TObjArray", 3, 0xa99e6552, BASE("TSeqCollection"), INT("fLowerBound", 0), INT("fLast", 0)),
    CLASS("ROOT::RNTuple", 2, 0x4ba21bf5, USHORT("fVersionEpoch"), USHORT("fVersionMajor"), USHORT("fVersionMinor"),
          USHORT("fVersionPatch"), ULONG("fSeekHeader"), ULONG("fNBytesHeader"), ULONG("fLenHeader"),
          ULONG("fSeekFooter"), ULONG("fNBytesFooter"), ULONG("fLenFooter"), ULONG("fMaxKeySize")),
};
/* clang-format on */

static const class_info *class_named(const char *name) {
    static const class_info tarray = {"TArrayD", 1, 0x7139ef34, NULL}; /* which no file describes */
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (strcmp(classes[i].name, name) == 0) return &classes[i];
    return &tarray;
}

static bool is_base(const member *m) { return strcmp(m->type_name, "BASE") == 0; }

static void put_tobject(root_pen *pen, uint32_t id, uint32_t bits) {
    enum { ON_HEAP_AND_ALIVE = 0x03000000 };
    root_put(pen, 2, 1);
    root_put(pen, 4, id);
    root_put(pen, 4, ON_HEAP_AND_ALIVE | bits);
}

size_t root_begin_list(root_pen *pen, int version, size_t count) {
    size_t frame = root_begin_frame(pen, version);
    put_tobject(pen, 0, 0);
    root_put_string(pen, "");
    root_put(pen, 4, count);
    return frame;
}

size_t root_begin_pointer(root_pen *pen, const char *class_name) {
    size_t place = root_begin_count(pen);
    root_put(pen, 4, UINT32_MAX);
    root_put_bytes(pen, class_name, strlen(class_name) + 1);
    return place;
}

/* The bin is the label's fUniqueID. */
static void put_label(root_pen *pen, const char *line) {
    char *rest = NULL;
    uint64_t bin = g_ascii_strtoull(line + 1, &rest, 10);
    g_autofree char *label = g_uri_unescape_string(rest + (*rest == ' '), NULL);
    size_t pointer = root_begin_pointer(pen, "TObjString"), frame = root_begin_frame(pen, 1);
    put_tobject(pen, bin, 0);
    root_put_string(pen, label ? label : "");
    root_end_count(pen, frame);
    root_end_count(pen, pointer);
    root_put_string(pen, ""); /* the item's drawing option */
}

size_t root_count_labels(const char *labels, char axis) {
    size_t count = *labels && *labels == axis;
    for (const char *end = labels; (end = strchr(end, '\n')); end++) count += end[1] == axis;
    return count;
}

static void put_labels(root_pen *pen, char axis, const char *labels) {
    g_auto(GStrv) lines = g_strsplit(labels, "\n", -1);
    size_t count = root_count_labels(labels, axis);
    if (count == 0) {
        root_put(pen, 4, 0); /* null */
        return;
    }
    size_t pointer = root_begin_pointer(pen, "THashList"), list = root_begin_list(pen, 5, count);
    for (char **line = lines; *line; line++)
        if (**line == axis) put_label(pen, *line);
    root_end_count(pen, list);
    root_end_count(pen, pointer);
}

static void put_number(root_pen *pen, const member *m, double value) {
    if (m->type == ROOT_TYPE_DOUBLE) {
        root_put_double(pen, value);
    } else if (m->type == ROOT_TYPE_FLOAT) {
        uint32_t bits;
        memcpy(&bits, &(float){(float)value}, sizeof bits);
        root_put(pen, 4, bits);
    } else {
        root_put(pen, m->size, (uint64_t)value);
    }
}

/* The one container among these classes is a vector of pairs, which stays empty. */
static void put_no_pairs(root_pen *pen) {
    enum { BY_MEMBER = 0x4009, PAIR_CHECKSUM = 0x00d7bed2 };
    size_t frame = root_begin_frame(pen, BY_MEMBER);
    root_put(pen, 2, 0);
    root_put(pen, 4, PAIR_CHECKSUM);
    root_put(pen, 4, 0);
    root_end_count(pen, frame);
}

/* Without members, it is an empty list. */
static void put_pointed(root_pen *pen, const root_setting *value) {
    size_t pointer = root_begin_pointer(pen, value->text);
    if (value->members)
        root_put_object(pen, value->text, value->members);
    else
        root_end_count(pen, root_begin_list(pen, 5, 0));
    root_end_count(pen, pointer);
}

static void put_member(root_pen *pen, const member *m, const root_setting *settings) {
    root_setting value = {.number = m->value, .text = ""};
    for (const root_setting *setting = settings; setting->name; setting++)
        if (strcmp(setting->name, m->name) == 0) value = *setting;
    if (m->type == ROOT_TYPE_TOBJECT) {
        put_tobject(pen, 0, (uint32_t)value.number);
    } else if (m->type == ROOT_TYPE_ANY || strcmp(m->name, "TArrayD") == 0) {
        root_put(pen, 4, (size_t)value.number);
        for (size_t i = 0; i < (size_t)value.number; i++) root_put_double(pen, value.numbers[i]);
    } else if (is_base(m)) {
        root_put_object(pen, m->name, settings);
    } else if (m->type < ROOT_TYPE_ARRAY_OF) {
        put_number(pen, m, value.number);
    } else if (m->type == ROOT_TYPE_OBJECT) {
        root_put_object(pen, m->type_name, value.members);
    } else if (m->type == ROOT_TYPE_TSTRING) {
        root_put_string(pen, value.text);
    } else if (m->type == ROOT_TYPE_OWNED_OBJECT) {
        root_end_count(pen, root_begin_list(pen, 5, 0));
    } else if (strcmp(m->name, "fLabels") == 0) {
        put_labels(pen, (char)value.number, value.text);
    } else if (m->type == ROOT_TYPE_CUSTOM) {
        put_no_pairs(pen);
    } else if (m->type == ROOT_TYPE_OBJECT_POINTER && *value.text) {
        put_pointed(pen, &value);
    } else if (value.numbers && value.number > 0) {
        root_put(pen, 1, 1);
        for (size_t i = 0; i < (size_t)value.number; i++) root_put_double(pen, value.numbers[i]);
    } else {
        root_put(pen, m->type == ROOT_TYPE_OBJECT_POINTER ? 4 : 1, 0); /* null */
    }
}

void root_put_object(root_pen *pen, const char *class_name, const root_setting *settings) {
    const class_info *info = class_named(class_name);
    size_t frame = root_begin_frame(pen, info->version);
    for (const member *m = info->members; m->name; m++) put_member(pen, m, settings);
    root_end_count(pen, frame);
}

void root_put_named(root_pen *pen, const char *name, const char *title) {
    root_put_object(pen, "TNamed", (root_setting[]){{"fName", .text = name}, {"fTitle", .text = title}, {0}});
}

static const char *element_class(const member *m) {
    if (is_base(m)) return "TStreamerBase";
    if (m->type < ROOT_TYPE_ARRAY_OF) return "TStreamerBasicType";
    switch (m->type) {
    case ROOT_TYPE_OBJECT: return "TStreamerObject";
    case ROOT_TYPE_ANY: return "TStreamerObjectAny";
    case ROOT_TYPE_CUSTOM: return "TStreamerSTL";
    case ROOT_TYPE_TSTRING: return "TStreamerString";
    case ROOT_TYPE_OWNED_OBJECT:
    case ROOT_TYPE_OBJECT_POINTER: return "TStreamerObjectPointer";
    default: return "TStreamerBasicPointer";
    }
}

static void put_element(root_pen *pen, const class_info *holder, const member *m) {
    bool counted = m->type > ROOT_TYPE_POINTER_TO && m->type < ROOT_TYPE_OBJECT;
    size_t pointer = root_begin_pointer(pen, element_class(m));
    size_t frame = root_begin_frame(pen, is_base(m) || m->type == ROOT_TYPE_CUSTOM ? 3 : 2),
           common = root_begin_frame(pen, 4);
    const char *title = m->type == ROOT_TYPE_OWNED_OBJECT ? "->" : "";
    const member *counter = m;
    while (counted && counter->type != ROOT_TYPE_COUNTER) {
        if (counter == holder->members) { /* it is in the base class */
            holder = class_named(counter->name);
            for (counter = holder->members; counter->name;) counter++;
        }
        counter--;
    }
    g_autofree char *length = g_strdup_printf("[%s]", counter->name);
    root_put_named(pen, m->name, counted ? length : title);
    root_put(pen, 4, m->type);
    root_put(pen, 4, m->size);
    root_put(pen, 8, 0); /* no array */
    for (int i = 0; i < ROOT_MAX_DIMENSIONS; i++)
        root_put(pen, 4, i == 1 && is_base(m) ? class_named(m->name)->checksum : 0);
    root_put_string(pen, m->type_name);
    root_end_count(pen, common);
    if (is_base(m)) root_put(pen, 4, class_named(m->name)->version);
    if (m->type == ROOT_TYPE_CUSTOM) {
        root_put(pen, 4, 1); /* a vector */
        root_put(pen, 4, ROOT_TYPE_OBJECT);
    }
    if (counted) {
        root_put(pen, 4, holder->version);
        root_put_string(pen, counter->name);
        root_put_string(pen, holder->name);
    }
    root_end_count(pen, frame);
    root_end_count(pen, pointer);
}

static void put_class(root_pen *pen, const class_info *info) {
    size_t pointer = root_begin_pointer(pen, "TStreamerInfo"), frame = root_begin_frame(pen, 9), count = 0;
    root_put_named(pen, info->name, "");
    root_put(pen, 4, info->checksum);
    root_put(pen, 4, info->version);
    while (info->members[count].name) count++;
    size_t array_pointer = root_begin_pointer(pen, "TObjArray"), array = root_begin_list(pen, 3, count);
    root_put(pen, 4, 0); /* the lowest index */
    for (size_t i = 0; i < count; i++) put_element(pen, info, &info->members[i]);
    root_end_count(pen, array);
    root_end_count(pen, array_pointer);
    root_end_count(pen, frame);
    root_end_count(pen, pointer);
}

void root_put_streamer_info(root_pen *pen, bool has_rows) {
    size_t count = has_rows ? G_N_ELEMENTS(classes) : (size_t)(class_named("TTree") - classes);
    size_t list = root_begin_list(pen, 5, count);
    for (size_t i = 0; i < count; i++) {
        put_class(pen, &classes[i]);
        root_put_string(pen, ""); /* the item's drawing option */
    }
    root_end_count(pen, list);
}
