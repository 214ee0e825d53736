/* branch.c - finds the shape of a branch's entries, from its leaves or from the streamer info of its class. */
#include "format/root/tree.h"
#include <stdlib.h>

/* A TBranchElement's fType. */
enum {
    CUSTOM_STREAMER = -1,
    BASE_NODE = 1,
    OBJECT_NODE = 2,
    CLONES_NODE = 3,
    STL_NODE = 4,
    CLONES_MEMBER = 31,
    STL_MEMBER = 41,
};

static char *get_name(root_shaper *shaper, const root_object *object, const char *member) {
    root_text text = root_get_text(object, member);
    return barn_arena_text(shaper->arena, text.text, text.size);
}

/* A type code, or 0. */
static int code_of_leaf(const root_object *leaf) {
    static const struct {
        const char *suffix;
        int code, unsigned_code;
    } kinds[] = {
        {"F", ROOT_TYPE_FLOAT, ROOT_TYPE_FLOAT},
        {"O", ROOT_TYPE_BOOL, ROOT_TYPE_BOOL},
        {"I", ROOT_TYPE_INT, ROOT_TYPE_UINT},
        {"D", ROOT_TYPE_DOUBLE, ROOT_TYPE_DOUBLE},
        {"B", ROOT_TYPE_CHAR, ROOT_TYPE_UCHAR},
        {"S", ROOT_TYPE_SHORT, ROOT_TYPE_USHORT},
        {"L", ROOT_TYPE_LONG64, ROOT_TYPE_ULONG64},
        {"G", ROOT_TYPE_LONG, ROOT_TYPE_ULONG},
        {"F16", ROOT_TYPE_FLOAT16, ROOT_TYPE_FLOAT16},
        {"D32", ROOT_TYPE_DOUBLE32, ROOT_TYPE_DOUBLE32},
        {"C", ROOT_TYPE_CHAR_POINTER, ROOT_TYPE_CHAR_POINTER},
    };
    if (strncmp(leaf->class_name, "TLeaf", 5) != 0) return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (strcmp(leaf->class_name + 5, kinds[i].suffix) == 0)
            return root_get_integer(leaf, "fIsUnsigned", 0) ? kinds[i].unsigned_code : kinds[i].code;
    return 0;
}

/* A leaf knows the product of its fixed dimensions. Only a title such as "cov[n][3][3]" tells them apart. */
static root_shape *with_dimensions(root_shaper *shaper, const char *title, int64_t length, root_shape *item) {
    if (length < 1 || length > INT32_MAX) return root_shape_opaque(shaper, "its leaf has the length %" PRId64, length);
    uint32_t dimensions[BARN_MAX_DEPTH];
    int count = 0;
    double product = 1;
    for (const char *open = strchr(title, '['); open && count < BARN_MAX_DEPTH; open = strchr(open + 1, '[')) {
        char *end;
        unsigned long size = strtoul(open + 1, &end, 10);
        if (end == open + 1 || *end != ']') continue;
        dimensions[count++] = size;
        product *= (double)size;
    }
    if (product != (double)length) {
        dimensions[0] = length;
        count = length > 1;
    }
    return root_shape_array(shaper, dimensions, count, item);
}

/* One item of a leaf: all of it, unless another leaf counts it. */
static root_shape *shape_of_leaf(root_shaper *shaper, const root_object *leaf) {
    if (!leaf || leaf->count == 0) return root_shape_opaque(shaper, "the description of its leaf is damaged");
    int code = code_of_leaf(leaf);
    if (code == 0) return root_shape_opaque(shaper, "its leaf is a %s", leaf->class_name);
    if (code == ROOT_TYPE_CHAR_POINTER)
        return root_shape_new(shaper, (root_shape){.kind = ROOT_SHAPE_STRING, .may_be_absent = true});
    const char *title = get_name(shaper, leaf, "fTitle");
    return with_dimensions(shaper, title, root_get_integer(leaf, "fLen", 0), root_shape_number(shaper, code, title));
}

static void lay_out_leaf(root_shaper *shaper, const root_object *leaf, root_layout *layout) {
    layout->shape = shape_of_leaf(shaper, leaf);
    layout->counted_by = root_get_object(leaf, "fLeafCount");
    if (layout->counted_by && layout->shape->size)
        layout->shape = root_shape_repeat(shaper, ROOT_LENGTH_REST, layout->shape);
}

static void lay_out_leaf_list(root_shaper *shaper, const root_object *leaves, root_layout *layout) {
    size_t count = root_item_count(leaves);
    g_autofree root_member *members = g_new0(root_member, count);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        const root_object *leaf = root_item(leaves, i);
        members[i] = (root_member){.name = get_name(shaper, leaf, "fName"), .shape = shape_of_leaf(shaper, leaf)};
        if (members[i].shape->kind == ROOT_SHAPE_OPAQUE) layout->shape = members[i].shape;
    }
    if (layout->shape) return;
    root_shape *record = layout->shape = root_shape_record(shaper, members, count);
    for (size_t i = 0; i < record->member_count; i++) {
        const root_object *leaf = root_item(leaves, i), *counter = root_get_object(leaf, "fLeafCount");
        root_member *member = &record->members[i], *earlier = g_hash_table_lookup(places, counter);
        if (earlier) {
            member->shape = root_shape_counted_by(shaper, earlier, member->shape);
        } else if (counter) {
            if (layout->counted_by && layout->counted_by != counter)
                layout->shape = root_shape_opaque(shaper, "its leaves take their lengths from several other branches");
            layout->counted_by = counter;
            member->shape = root_shape_repeat(shaper, ROOT_LENGTH_COUNTER, member->shape);
        }
        g_hash_table_insert(places, (void *)leaf, member);
    }
}

/* Whether a class that may write itself by hand is one of ROOT's own, which keep to their streamer info. */
static bool is_trusted(const char *class_name) {
    static const char *const names[] = {"TLorentzVector", "TVector2", "TVector3", "TObject", "TNamed", NULL};
    return g_strv_contains(names, class_name);
}

/* A TBranchObject's entry: perhaps the class's name, as a string and a 0; then the object. */
static void lay_out_object(root_shaper *shaper, barn_stream *stream, const root_object *leaf, root_layout *layout) {
    layout->stored_type = get_name(shaper, layout->branch, "fClassName");
    layout->is_doubtful = !is_trusted(layout->stored_type);
    bool named = root_get_integer(leaf, "fVirtual", 1);
    layout->shape = strcmp(layout->stored_type, "TClonesArray") == 0
                        ? root_probe_clones(shaper, stream, layout->branch, named)
                        : root_shape_of_class(shaper, layout->stored_type, NULL);
    if (!named || layout->shape->kind == ROOT_SHAPE_OPAQUE) return;
    root_member members[] = {{.shape = root_shape_new(shaper, (root_shape){.kind = ROOT_SHAPE_STRING})},
                             {.shape = root_shape_number(shaper, ROOT_TYPE_CHAR, "")},
                             {.name = "", .shape = layout->shape, .is_base = true}};
    layout->shape = root_shape_record(shaper, members, G_N_ELEMENTS(members));
}

static const root_class *class_of_branch(root_shaper *shaper, const root_object *branch, const char *class_name) {
    const root_class *newest = root_class_named(shaper->classes, class_name);
    const root_class *klass = root_class_version(newest, abs((int16_t)root_get_integer(branch, "fClassVersion", 0)),
                                                 root_get_integer(branch, "fCheckSum", 0));
    return klass || !newest || newest->older ? klass : newest;
}

/* Whether a branch such as "Jet.Edges[4]" is named after a member. */
static bool is_named_after(const char *name, const root_element *element) {
    size_t size = strlen(name), member_size = strlen(element->name);
    for (const char *open; size > 0 && name[size - 1] == ']' && (open = memrchr(name, '[', size));) size = open - name;
    return size >= member_size && memcmp(name + size - member_size, element->name, member_size) == 0 &&
           (size == member_size || strchr("._", name[size - member_size - 1]));
}

/* The writer's numbering of members can differ from the file's, which leaves out those that are not stored. */
static const root_element *find_element(const root_class *klass, int64_t id, const char *name) {
    if (!klass) return NULL;
    const root_element *numbered = (size_t)id < klass->element_count ? &klass->elements[id] : NULL, *best = NULL;
    if (numbered && is_named_after(name, numbered)) return numbered;
    for (const root_element *element = klass->elements; element < klass->elements + klass->element_count; element++)
        if (is_named_after(name, element) && (!best || strlen(element->name) > strlen(best->name))) best = element;
    return best ? best : numbered;
}

static root_shape *shape_of_member(root_shaper *shaper, const char *class_name, bool in_collection,
                                   root_layout *layout) {
    const root_object *branch = layout->branch;
    int64_t id = root_get_integer(branch, "fID", 0), code = root_get_integer(branch, "fStreamerType", 0);
    const root_element *element =
        find_element(class_of_branch(shaper, branch, class_name), id, get_name(shaper, branch, "fName"));
    if (element) {
        layout->stored_type = element->is_base ? element->name : element->type_name;
        layout->is_doubtful = element->is_base && !in_collection && !is_trusted(element->name);
        if (element->count_name)
            *(in_collection ? &layout->inner_counter : &layout->counted_by) =
                root_get_object(branch, in_collection ? "fBranchCount2" : "fBranchCount");
        root_length own = element->type == ROOT_TYPE_LOOP ? ROOT_LENGTH_COUNTER : ROOT_LENGTH_REST;
        root_shape *shape = root_shape_of_element(shaper, element, in_collection ? ROOT_LENGTH_INNER_COUNTER : own);
        return in_collection && element->is_base && element->type == ROOT_TYPE_BASE
                   ? root_shape_unframed(shaper, shape, true)
                   : shape;
    }
    layout->stored_type = NULL;
    if (code > 0 && code < ROOT_TYPE_ARRAY_OF && code != ROOT_TYPE_DOUBLE32 && code != ROOT_TYPE_FLOAT16)
        return root_shape_number(shaper, (int)code, "");
    root_shape *shape = root_shape_of_pair_member(shaper, class_name, (int)MIN(id, 2));
    return shape ? shape : root_shape_opaque(shaper, "the file does not describe the class %s", class_name);
}

static void lay_out_element(root_shaper *shaper, bool has_children, root_layout *layout) {
    const root_object *branch = layout->branch;
    int64_t type = root_get_integer(branch, "fType", 0), id = root_get_integer(branch, "fID", 0);
    const char *class_name = layout->stored_type = get_name(shaper, branch, "fClassName");
    if (type == CLONES_NODE || type == STL_NODE) {
        layout->shape = root_shape_number(shaper, ROOT_TYPE_INT, "");
        layout->is_collection = true;
    } else if (has_children || type == BASE_NODE || type == OBJECT_NODE || id < -1) {
        return;
    } else if (type == CLONES_MEMBER || type == STL_MEMBER) {
        root_shape *item = shape_of_member(shaper, class_name, true, layout);
        layout->shape = root_shape_repeat(shaper, item->size ? ROOT_LENGTH_REST : ROOT_LENGTH_COUNTER, item);
        layout->counted_by = root_get_object(branch, "fBranchCount");
    } else if (id >= 0) {
        layout->shape = shape_of_member(shaper, class_name, false, layout);
    } else {
        layout->shape = root_shape_of_class(shaper, class_name, class_of_branch(shaper, branch, class_name));
        layout->is_doubtful = type == CUSTOM_STREAMER && layout->shape->klass && !is_trusted(class_name);
        if (type != CUSTOM_STREAMER) layout->shape = root_shape_unframed(shaper, layout->shape, false);
    }
}

root_layout root_branch_layout(root_shaper *shaper, barn_stream *stream, const root_object *branch) {
    root_layout layout = {.branch = branch};
    const root_object *leaves = root_get_object(branch, "fLeaves");
    bool has_children = root_item_count(root_get_object(branch, "fBranches")) > 0;
    if (strcmp(branch->class_name, "TBranchElement") == 0) {
        lay_out_element(shaper, has_children, &layout);
    } else if (strcmp(branch->class_name, "TBranchObject") == 0) {
        if (!has_children) lay_out_object(shaper, stream, root_item(leaves, 0), &layout);
    } else if (strcmp(branch->class_name, "TBranch") != 0) {
        layout.shape = root_shape_opaque(shaper, "it is a %s", branch->class_name);
    } else if (root_item_count(leaves) == 1) {
        lay_out_leaf(shaper, root_item(leaves, 0), &layout);
    } else if (root_item_count(leaves) > 1) {
        lay_out_leaf_list(shaper, leaves, &layout);
    }
    return layout;
}
