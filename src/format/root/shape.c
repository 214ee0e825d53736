/* shape.c - derives shapes from streamer info and from C++ type names. */
#include "format/root/shape.h"
#include "format/root/object.h"

enum { MOST_NESTING = 48, MOST_WEIGHT = 100000 };

void root_shaper_clear(root_shaper *shaper) { g_clear_pointer(&shaper->records, g_hash_table_unref); }

root_shape *root_shape_new(root_shaper *shaper, root_shape shape) {
    uint64_t weight = 1 + (shape.item ? shape.item->weight : 0);
    int height = shape.item ? shape.item->height : 0;
    for (size_t i = 0; i < shape.member_count; i++) {
        weight += shape.members[i].shape->weight;
        height = MAX(height, shape.members[i].shape->height);
    }
    if (weight > MOST_WEIGHT || height >= ROOT_MAX_HEIGHT)
        return root_shape_opaque(shaper, "its class is too large or too deeply nested");
    shape.weight = weight;
    shape.height = height + 1;
    return barn_arena_copy(shaper->arena, &shape, sizeof shape);
}

root_shape *root_shape_opaque(root_shaper *shaper, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char reason[256];
    g_vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    const char *kept = barn_arena_text(shaper->arena, reason, strlen(reason));
    return root_shape_new(shaper, (root_shape){.kind = ROOT_SHAPE_OPAQUE, .reason = kept});
}

static root_shape *simple(root_shaper *shaper, root_shape_kind kind) {
    return root_shape_new(shaper, (root_shape){.kind = kind});
}

static root_shape *framed(root_shaper *shaper, root_shape *item) {
    return root_shape_new(shaper, (root_shape){.kind = ROOT_SHAPE_FRAME, .item = item});
}

root_shape *root_shape_number(root_shaper *shaper, int code, const char *title) {
    root_number number;
    if (code == ROOT_TYPE_CHAR_POINTER) return simple(shaper, ROOT_SHAPE_CHARS);
    if (!root_number_describe(code, title, &number)) return root_shape_opaque(shaper, "its type code is %d", code);
    if (code == ROOT_TYPE_BITS) return root_shape_new(shaper, (root_shape){.kind = ROOT_SHAPE_BITS, .number = number});
    if (!shaper->numbers[code] || number.packing != ROOT_PLAIN)
        shaper->numbers[code] =
            root_shape_new(shaper, (root_shape){.kind = ROOT_SHAPE_NUMBER, .size = number.width, .number = number});
    return shaper->numbers[code];
}

root_shape *root_shape_repeat(root_shaper *shaper, root_length from, root_shape *item) {
    return root_shape_new(shaper, (root_shape){.kind = ROOT_SHAPE_REPEAT, .length_from = from, .item = item});
}

root_shape *root_shape_array(root_shaper *shaper, const uint32_t *dimensions, int count, root_shape *item) {
    while (count-- > 0) {
        uint64_t size = (uint64_t)dimensions[count] * item->size;
        if (dimensions[count] == 0 || size > INT32_MAX)
            return root_shape_opaque(shaper, "its dimensions are impossible");
        item = root_shape_new(
            shaper, (root_shape){.kind = ROOT_SHAPE_REPEAT, .size = size, .length = dimensions[count], .item = item});
    }
    return item;
}

root_shape *root_shape_counted_by(root_shaper *shaper, root_member *count, root_shape *item) {
    if (!count || count->shape->kind != ROOT_SHAPE_NUMBER || count->shape->number.type >= BARN_F32)
        return root_shape_opaque(shaper, "the member that gives its length is missing");
    if (!count->mark) count->mark = ++shaper->mark_count;
    root_shape *shape = root_shape_repeat(shaper, ROOT_LENGTH_MEMBER, item);
    shape->length_member = count;
    return shape;
}

root_shape *root_shape_record(root_shaper *shaper, const root_member *members, size_t count) {
    root_member *kept = barn_arena_copy(shaper->arena, members, count * sizeof *members);
    return root_shape_new(shaper, (root_shape){.kind = ROOT_SHAPE_RECORD, .members = kept, .member_count = count});
}

/* Splits "std::map<int, vector<float> >" into "map", "int" and "vector<float>". */
static GStrv split_template(const char *type_name) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const char *start = type_name;
    int depth = 0;
    for (const char *at = type_name;; at++) {
        bool ends = !*at || (*at == '<' && depth++ == 0) || (*at == ',' && depth == 1) || (*at == '>' && --depth == 0);
        if (!ends) continue;
        g_autofree char *copy = g_strndup(start, at - start);
        const char *part = g_strstrip(copy);
        if (g_str_has_prefix(part, "const ")) part += strlen("const ");
        if (g_str_has_prefix(part, "std::")) part += strlen("std::");
        g_strv_builder_add(builder, part);
        if (!*at || (*at == '>' && !at[1])) return g_strv_builder_end(builder);
        if (*at == '>') return g_strdupv((char *[]){(char *)type_name, NULL}); /* as in vector<int>::iterator */
        start = at + 1;
    }
}

static root_shape *shape_of_type(root_shaper *shaper, const char *type_name, const root_class *klass, int item_code);

/* A string or container has a frame where it is a member, and none inside another container. */
static root_shape *as_member(root_shaper *shaper, const char *type_name) {
    root_shape *shape = shape_of_type(shaper, type_name, NULL, 0);
    bool is_stl =
        shape->kind == ROOT_SHAPE_REPEAT || (shape->kind == ROOT_SHAPE_STRING && strcmp(type_name, "TString") != 0);
    return is_stl ? framed(shaper, shape) : shape;
}

static root_shape *shape_of_pair(root_shaper *shaper, char *const *arguments, bool in_map) {
    root_member members[] = {{.name = in_map ? "_0" : "first", .shape = as_member(shaper, arguments[0])},
                             {.name = in_map ? "_1" : "second", .shape = as_member(shaper, arguments[1])}};
    root_shape *pair = root_shape_record(shaper, members, 2);
    pair->is_map_item = in_map;
    pair->framed = !in_map;
    return pair;
}

root_shape *root_shape_of_pair_member(root_shaper *shaper, const char *class_name, int index) {
    g_auto(GStrv) parts = split_template(class_name);
    if (strcmp(parts[0], "pair") != 0 || g_strv_length(parts) != 3 || index < 0 || index > 1) return NULL;
    return as_member(shaper, parts[1 + index]);
}

/* NULL if the type is no STL container. `item_code` is what the file says of the items: it tells an enum's size. */
static root_shape *shape_of_container(root_shaper *shaper, char *const *parts, int item_code) {
    static const char *const sequences[] = {"vector",
                                            "list",
                                            "forward_list",
                                            "deque",
                                            "set",
                                            "multiset",
                                            "unordered_set",
                                            "unordered_multiset",
                                            "ROOT::VecOps::RVec",
                                            "ROOT::RVec",
                                            NULL};
    static const char *const maps[] = {"map", "multimap", "unordered_map", "unordered_multimap", NULL};
    root_shape *item = NULL;
    if (!parts[1]) return NULL;
    if (g_strv_contains(sequences, parts[0])) {
        item = shape_of_type(shaper, parts[1], NULL, 0);
        if (item->kind == ROOT_SHAPE_OPAQUE && item_code > 0 && item_code < ROOT_TYPE_ARRAY_OF)
            item = root_shape_number(shaper, item_code, "");
    } else if (g_strv_contains(maps, parts[0]) && parts[2]) {
        item = shape_of_pair(shaper, parts + 1, true);
    } else if (strcmp(parts[0], "bitset") == 0) {
        item = root_shape_number(shaper, ROOT_TYPE_BOOL, "");
    }
    return item ? root_shape_repeat(shaper, ROOT_LENGTH_PREFIX, item) : NULL;
}

static root_member number_member(root_shaper *shaper, const char *name, int code) {
    return (root_member){.name = name, .shape = root_shape_number(shaper, code, "")};
}

static root_shape *shape_of_tobject(root_shaper *shaper, const char *id_name, const char *bits_name) {
    root_member members[] = {number_member(shaper, NULL, ROOT_TYPE_SHORT),
                             number_member(shaper, id_name, ROOT_TYPE_UINT),
                             number_member(shaper, bits_name, ROOT_TYPE_BITS)};
    return root_shape_record(shaper, members, G_N_ELEMENTS(members));
}

static root_shape *shape_of_tref_array(root_shaper *shaper) {
    root_member members[] = {{.shape = shape_of_tobject(shaper, NULL, NULL)},
                             {.name = "fName", .shape = simple(shaper, ROOT_SHAPE_STRING)},
                             number_member(shaper, "fSize", ROOT_TYPE_INT),
                             number_member(shaper, NULL, ROOT_TYPE_INT),   /* the lowest index */
                             number_member(shaper, NULL, ROOT_TYPE_SHORT), /* the process id */
                             number_member(shaper, "refs", ROOT_TYPE_INT)};
    root_shape *shape = root_shape_record(shaper, members, G_N_ELEMENTS(members));
    shape->members[5].shape = root_shape_counted_by(shaper, &shape->members[2], members[5].shape);
    shape->framed = true;
    return shape;
}

/* The classes that write themselves by hand, whatever the streamer info says of them. NULL for any other. */
static root_shape *shape_of_handwritten(root_shaper *shaper, const char *name) {
    static const char *const unknown[] = {"TList",      "THashList",   "TObjArray",      "TClonesArray",   "TMap",
                                          "THashTable", "TCollection", "TSeqCollection", "TOrdCollection", "TBtree",
                                          "TExMap",     "TMatrixTSym", "TTree",          "RooLinkedList",  NULL};
    if (strcmp(name, "string") == 0 || strcmp(name, "TString") == 0) return simple(shaper, ROOT_SHAPE_STRING);
    if (strcmp(name, "TObject") == 0) return shape_of_tobject(shaper, "fUniqueID", "fBits");
    if (strcmp(name, "TRefArray") == 0) return shape_of_tref_array(shaper);
    if (strcmp(name, "TRef") == 0) {
        root_member members[] = {{.name = name, .shape = shape_of_tobject(shaper, "ref", NULL), .is_base = true},
                                 number_member(shaper, NULL, ROOT_TYPE_SHORT)};
        return root_shape_record(shaper, members, G_N_ELEMENTS(members));
    }
    if (strcmp(name, "TDatime") == 0) {
        root_member member = number_member(shaper, "fDatime", ROOT_TYPE_UINT);
        return root_shape_record(shaper, &member, 1);
    }
    if (root_tarray_code(name)) {
        root_member member = number_member(shaper, "fArray", root_tarray_code(name));
        member.shape = root_shape_repeat(shaper, ROOT_LENGTH_PREFIX, member.shape);
        root_shape *array = root_shape_record(shaper, &member, 1);
        array->is_wrapper = true;
        return array;
    }
    if (g_strv_contains(unknown, name)) return root_shape_opaque(shaper, "it holds an unsplit %s", name);
    return NULL;
}

static root_member *find_member(root_member *members, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        root_member *member = &members[i], *found = NULL;
        if (member->is_base) found = find_member(member->shape->members, member->shape->member_count, name);
        if (found || g_strcmp0(member->name, name) == 0) return found ? found : member;
    }
    return NULL;
}

/* A list that takes its length from `count`, or where that is NULL from another branch. */
static root_shape *counted(root_shaper *shaper, root_length from, root_member *count, root_shape *item) {
    if (from == ROOT_LENGTH_MEMBER) return root_shape_counted_by(shaper, count, item);
    return root_shape_repeat(shaper, from, item);
}

static root_shape *shape_of_element(root_shaper *shaper, const root_element *element, root_length from,
                                    root_member *count) {
    int type = element->type, dimension_count = element->dimension_count;
    const uint32_t *dimensions = element->dimensions;
    if (element->is_container) {
        root_shape *container = shape_of_type(shaper, element->class_name, NULL, element->item_type);
        root_shape *frame = framed(shaper, root_shape_array(shaper, dimensions, dimension_count, container));
        frame->pointed = g_str_has_suffix(element->type_name, "*") && frame->item == container && container->item;
        return frame;
    }
    if (element->is_base) {
        const root_class *klass = root_class_version(element->klass, element->base_version, 0);
        return shape_of_type(shaper, element->class_name, klass, 0);
    }
    if (type < ROOT_TYPE_POINTER_TO) {
        root_shape *number = root_shape_number(shaper, type % ROOT_TYPE_ARRAY_OF, element->title);
        return root_shape_array(shaper, dimensions, dimension_count, number);
    }
    if (type < ROOT_TYPE_POINTER_TO + ROOT_TYPE_ARRAY_OF && dimension_count == 0) {
        root_shape *number = root_shape_number(shaper, type - ROOT_TYPE_POINTER_TO, element->title);
        root_shape *list = counted(shaper, from, count, number);
        list->flagged = true;
        return list;
    }
    if (type == ROOT_TYPE_LOOP && dimension_count == 0)
        return framed(shaper, counted(shaper, from, count, shape_of_type(shaper, element->class_name, NULL, 0)));
    if (type > ROOT_TYPE_ARRAY_OF + ROOT_TYPE_OBJECT - 1) type -= ROOT_TYPE_ARRAY_OF;
    if (type < ROOT_TYPE_OBJECT || type > ROOT_TYPE_ANY_POINTER)
        return root_shape_opaque(shaper, "its type, %s, is written by code of its own", element->type_name);
    bool is_pointer = type == ROOT_TYPE_OBJECT_POINTER || type == ROOT_TYPE_ANY_POINTER;
    root_shape *object = shape_of_type(shaper, is_pointer ? element->type_name : element->class_name, NULL, 0);
    root_shape *array = root_shape_array(shaper, dimensions, dimension_count, object);
    bool has_frame = dimension_count > 0 && type >= ROOT_TYPE_TSTRING && type <= ROOT_TYPE_TNAMED;
    return has_frame ? framed(shaper, array) : array;
}

root_shape *root_shape_of_element(root_shaper *shaper, const root_element *element, root_length count_from) {
    return shape_of_element(shaper, element, count_from, NULL);
}

static root_shape *shape_of_described(root_shaper *shaper, const root_class *klass) {
    if (!shaper->records) shaper->records = g_hash_table_new(NULL, NULL);
    root_shape *known = g_hash_table_lookup(shaper->records, klass);
    if (known) return known;
    g_hash_table_insert(shaper->records, (void *)klass,
                        root_shape_opaque(shaper, "its class, %s, contains itself", klass->name));
    root_member *members = barn_arena_new(shaper->arena, root_member, klass->element_count);
    size_t count = 0;
    for (size_t i = 0; i < klass->element_count; i++) {
        const root_element *element = &klass->elements[i];
        if (element->type == ROOT_TYPE_NO_BYTES) continue;
        root_member *length = element->count_name ? find_member(members, count, element->count_name) : NULL;
        root_shape *shape = shape_of_element(shaper, element, ROOT_LENGTH_MEMBER, length);
        bool is_tobject = element->is_base && strcmp(element->name, "TObject") == 0;
        members[count++] = (root_member){.name = is_tobject ? NULL : element->name,
                                         .shape = shape,
                                         .is_base = element->is_base && shape->kind == ROOT_SHAPE_RECORD,
                                         .spreads = element->type == ROOT_TYPE_BASE && shape->klass};
    }
    root_shape *record = root_shape_new(
        shaper,
        (root_shape){
            .kind = ROOT_SHAPE_RECORD, .klass = klass, .members = members, .member_count = count, .framed = true});
    record->is_wrapper = strcmp(klass->name, "TObjString") == 0;
    g_hash_table_insert(shaper->records, (void *)klass, record);
    return record;
}

/* A container class of the user's own, such as ATLAS's DataVector, has one member "This" with the title "<Item> ...".
 */
static root_shape *shape_of_proxied(root_shaper *shaper, const root_class *klass) {
    if (klass->element_count != 1 || strcmp(klass->elements[0].name, "This") != 0) return NULL;
    const char *title = klass->elements[0].title, *end = strrchr(title, '>');
    if (*title != '<' || !end) return root_shape_opaque(shaper, "the items of its class, %s, are unknown", klass->name);
    g_autofree char *item_name = g_strstrip(g_strndup(title + 1, end - title - 1));
    return root_shape_repeat(shaper, ROOT_LENGTH_PREFIX, shape_of_type(shaper, item_name, NULL, 0));
}

/* A file leaves out a class of which it holds no object. ATLAS's links are all alike, so their columns can still be
 * there, empty, as in the other files of the dataset. */
static root_shape *shape_of_link(root_shaper *shaper, const root_class *base) {
    root_member member = {base->name, shape_of_described(shaper, base), .is_base = true, .spreads = true};
    root_shape *link = root_shape_record(shaper, &member, 1);
    link->framed = true;
    return link;
}

static root_shape *shape_of_named(root_shaper *shaper, const char *type_name, const root_class *klass, int item_code) {
    g_auto(GStrv) parts = split_template(type_name);
    int code = root_number_code(parts[0]);
    if (code) return root_shape_number(shaper, code, "");
    root_shape *shape = shape_of_container(shaper, parts, item_code);
    if (!shape) shape = shape_of_handwritten(shaper, parts[0]);
    if (shape) return shape;
    if (strcmp(parts[0], "pair") == 0 && g_strv_length(parts) == 3) return shape_of_pair(shaper, parts + 1, false);
    if (!klass) klass = root_class_named(shaper->classes, parts[1] ? type_name : parts[0]);
    if (klass) shape = shape_of_proxied(shaper, klass);
    if (klass) return shape ? shape : shape_of_described(shaper, klass);
    const root_class *link_base = root_class_named(shaper->classes, "ElementLinkBase");
    if (link_base && strcmp(parts[0], "ElementLink") == 0) return shape_of_link(shaper, link_base);
    return root_shape_opaque(shaper, "the file does not describe the class %s", type_name);
}

static root_shape *shape_of_type(root_shaper *shaper, const char *type_name, const root_class *klass, int item_code) {
    if (g_str_has_suffix(type_name, "*") || g_str_has_prefix(type_name, "unique_ptr<"))
        return root_shape_new(shaper, (root_shape){.kind = ROOT_SHAPE_POINTER,
                                                   .reason = "it is a pointer, to an object of any class or to none"});
    if (shaper->depth >= MOST_NESTING) return root_shape_opaque(shaper, "its class is too deeply nested");
    shaper->depth++;
    root_shape *shape = shape_of_named(shaper, type_name, klass, item_code);
    shaper->depth--;
    return shape;
}

root_shape *root_shape_of_class(root_shaper *shaper, const char *name, const root_class *klass) {
    root_shape *shape = shape_of_type(shaper, name, klass, 0);
    return shape->kind == ROOT_SHAPE_REPEAT ? framed(shaper, shape) : shape;
}

root_shape *root_shape_unframed(root_shaper *shaper, root_shape *shape, bool spread) {
    if (!shape->klass) return shape;
    root_shape *copy = barn_arena_copy(shaper->arena, shape, sizeof *shape);
    copy->framed = false;
    copy->spread = spread;
    return copy;
}

root_shape *root_shape_of_clones(root_shaper *shaper, const char *class_name) {
    root_shape *item = shape_of_type(shaper, class_name, NULL, 0);
    if (!item->klass) return root_shape_opaque(shaper, "it holds an unsplit TClonesArray of %s", class_name);
    return root_shape_new(shaper, (root_shape){.kind = ROOT_SHAPE_CLONES, .item = item});
}
