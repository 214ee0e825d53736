/* object.c - see object.h. */
#include "format/root/object.h"
#include "format/root/numbers.h"

enum { MOST_NESTING = 256, MOST_MEMORY = 1 << 30 };

typedef struct {
    barn_cursor c;
    size_t key_size;
    const root_classes *classes;
    barn_arena *arena;
    barn_buffer stack;     /* the values of the objects being read, innermost last */
    GHashTable *referable; /* objects by their reference */
    size_t first_value;    /* of the object being read, in the stack */
    int depth;
    size_t steps_left; /* a member may take no bytes, so the bytes alone do not bound the work */
    bool exhausted;
} parser;

static const root_value *find_value(const root_value *values, size_t count, const char *name, root_value_kind kind) {
    /* ROOT's names all begin with 'f', so the second letter spares most comparisons. */
    for (const root_value *value = values; count--; value++)
        if (value->name && value->name[0] && value->name[1] == name[1] && strcmp(value->name, name) == 0)
            return value->kind == kind ? value : NULL;
    return NULL;
}

static void push(parser *p, root_value value) {
    if (p->c.failed) return;
    if (p->stack.capacity - p->stack.size >= sizeof value) {
        p->stack.size += sizeof value;
    } else if (p->stack.size + p->arena->used > MOST_MEMORY || !barn_buffer_extend(&p->stack, 1, sizeof value, NULL)) {
        p->c.failed = p->exhausted = true;
        return;
    }
    ((root_value *)p->stack.data)[p->stack.size / sizeof value - 1] = value;
}

static void read_numbers(parser *p, const char *name, int code, const char *title, uint64_t count) {
    root_number number;
    p->c.failed |= !root_number_describe(code, title, &number) || count > UINT32_MAX;
    if (p->c.failed) return;
    const uint8_t *bytes = barn_cursor_bytes(&p->c, count * number.width);
    if (number.packing == ROOT_PLAIN)
        push(p, (root_value){name, {.bytes = bytes}, count, ROOT_VALUE_NUMBERS, number.type});
}

static void read_counted_numbers(parser *p, const root_element *element) {
    const root_value *count = NULL;
    if (element->count_name && element->count_name[0] && p->stack.data)
        count = find_value((root_value *)p->stack.data + p->first_value, p->stack.size / sizeof *count - p->first_value,
                           element->count_name, ROOT_VALUE_NUMBERS);
    p->c.failed |= !count;
    if (!barn_cursor_u8(&p->c)) return;
    uint64_t length = root_integer_at(*count, 0);
    read_numbers(p, element->name, element->type - ROOT_TYPE_POINTER_TO, element->title, length);
}

static void read_text(parser *p, const char *name) {
    root_text text = root_string(&p->c);
    push(p, (root_value){name, {.bytes = (const uint8_t *)text.text}, text.size, ROOT_VALUE_TEXT, 0});
}

static void push_object(parser *p, const char *name, const root_object *object) {
    push(p, (root_value){name, {.object = object}, 0, ROOT_VALUE_OBJECT, 0});
}

static void read_members(parser *p, const char *class_name, const root_class *klass);

static void read_object(parser *p, root_object *object, const root_class *klass) {
    size_t outer_first = p->first_value, first = p->stack.size / sizeof(root_value);
    p->first_value = first;
    read_members(p, object->class_name, klass);
    size_t count = p->stack.size / sizeof(root_value) - first;
    if (p->arena->used > MOST_MEMORY) p->c.failed = p->exhausted = true;
    if (!p->c.failed && count > 0) {
        object->count = count;
        object->values = barn_arena_copy(p->arena, (root_value *)p->stack.data + first, count * sizeof(root_value));
    }
    p->stack.size = first * sizeof(root_value);
    p->first_value = outer_first;
}

static root_object *new_object(parser *p, const char *class_name) {
    root_object *object = barn_arena_new(p->arena, root_object, 1);
    object->class_name = class_name;
    return object;
}

static const root_object *read_pointer(parser *p) {
    root_pointer pointer = root_pointer_read(&p->c, p->key_size);
    void *reference = GUINT_TO_POINTER(pointer.reference);
    if (!pointer.class_name) return reference ? g_hash_table_lookup(p->referable, reference) : NULL;
    root_object *object = new_object(p, pointer.class_name);
    object->bytes = p->c.data + p->c.pos;
    object->size = pointer.end - p->c.pos;
    g_hash_table_insert(p->referable, reference, object);
    barn_cursor outer = p->c;
    p->c.size = pointer.end;
    if (strcmp(object->class_name, "TBasket") != 0)
        read_object(p, object, root_class_named(p->classes, object->class_name));
    p->c = (barn_cursor){outer.data, outer.size, pointer.end, p->exhausted};
    return object;
}

static void read_list(parser *p, bool is_array) {
    root_frame frame = root_frame_open(&p->c);
    for (size_t left = root_list_begin(&p->c, frame, is_array); left > 0 && !p->c.failed; left--) {
        push_object(p, NULL, read_pointer(p));
        if (!is_array) root_string(&p->c);
    }
    root_frame_close(&p->c, frame);
}

static void read_element(parser *p, const root_element *element) {
    int type = element->type;
    if (type == ROOT_TYPE_NO_BYTES) return;
    if (element->is_base) {
        read_members(p, element->class_name, element->klass);
    } else if (type < ROOT_TYPE_POINTER_TO) {
        read_numbers(p, element->name, type % ROOT_TYPE_ARRAY_OF, element->title, element->length);
    } else if (type < ROOT_TYPE_POINTER_TO + ROOT_TYPE_ARRAY_OF) {
        read_counted_numbers(p, element);
    } else if (type == ROOT_TYPE_TSTRING) {
        read_text(p, element->name);
    } else if (type == ROOT_TYPE_OBJECT_POINTER || type == ROOT_TYPE_ANY_POINTER) {
        push_object(p, element->name, read_pointer(p));
    } else if (type <= ROOT_TYPE_OWNED_ANY) {
        root_object *object = new_object(p, element->class_name);
        read_object(p, object, element->klass);
        push_object(p, element->name, object);
    } else {
        root_frame_skip(&p->c, root_frame_open(&p->c));
    }
}

static void read_described(parser *p, const root_class *newest) {
    root_frame frame = root_frame_open(&p->c);
    const root_class *klass = root_class_version(newest, frame.version, frame.checksum);
    if (!klass) {
        root_frame_skip(&p->c, frame);
        return;
    }
    for (size_t i = 0; i < klass->element_count && !p->c.failed; i++) {
        if (p->steps_left-- == 0) p->c.failed = p->exhausted = true;
        if (!p->c.failed) read_element(p, &klass->elements[i]);
    }
    root_frame_close(&p->c, frame);
}

int root_tarray_code(const char *class_name) {
    static const char *const suffixes[] = {
        [ROOT_TYPE_CHAR] = "C",  [ROOT_TYPE_SHORT] = "S",  [ROOT_TYPE_INT] = "I",     [ROOT_TYPE_LONG] = "L",
        [ROOT_TYPE_FLOAT] = "F", [ROOT_TYPE_DOUBLE] = "D", [ROOT_TYPE_LONG64] = "L64"};
    if (strncmp(class_name, "TArray", 6) != 0) return 0;
    for (size_t code = 0; code < G_N_ELEMENTS(suffixes); code++)
        if (g_strcmp0(class_name + 6, suffixes[code]) == 0) return (int)code;
    return 0;
}

/* The classes named here write themselves by hand, whatever the streamer info says of them. */
static void read_members(parser *p, const char *class_name, const root_class *klass) {
    p->c.failed |= p->depth >= MOST_NESTING;
    if (p->c.failed) return;
    p->depth++;
    int array_code = root_tarray_code(class_name);
    if (array_code) {
        read_numbers(p, "fArray", array_code, "", barn_cursor_be32(&p->c));
    } else if (strcmp(class_name, "TObject") == 0) {
        root_read_tobject(&p->c);
    } else if (strcmp(class_name, "TNamed") == 0 || strcmp(class_name, "TObjString") == 0) {
        root_frame frame = root_frame_open(&p->c);
        root_read_tobject(&p->c);
        read_text(p, "fName");
        if (class_name[1] == 'N') read_text(p, "fTitle");
        root_frame_close(&p->c, frame);
    } else if (strcmp(class_name, "TObjArray") == 0) {
        read_list(p, true);
    } else if (strcmp(class_name, "TList") == 0 || strcmp(class_name, "THashList") == 0) {
        read_list(p, false);
    } else {
        read_described(p, klass);
    }
    p->depth--;
}

bool root_document_read(root_document *document, barn_root_container *container, const barn_root_key *key,
                        barn_error *err) {
    const root_classes *classes = document->classes = barn_root_classes(container, err);
    if (!classes || !barn_root_record_read(container, key, &document->bytes, err)) return false;
    const root_class *klass = root_class_named(classes, key->class_name);
    if (!klass)
        return barn_fail(err, BARN_ERROR_FORMAT, "the file's streamer info lacks the class %s", key->class_name);
    g_autoptr(GHashTable) referable = g_hash_table_new(NULL, NULL);
    parser p = {.c = {.data = document->bytes.data, .size = document->bytes.size},
                .key_size = key->key_size,
                .classes = classes,
                .arena = &document->arena,
                .referable = referable,
                .steps_left = 4 * document->bytes.size};
    root_object *object = new_object(&p, key->class_name);
    read_object(&p, object, klass);
    barn_buffer_clear(&p.stack);
    document->object = object;
    if (p.exhausted)
        return barn_fail(err, BARN_ERROR_LIMIT, "out of memory for the many parts of the %s", key->class_name);
    if (p.c.failed || object->count == 0)
        return barn_fail(err, BARN_ERROR_FORMAT,
                         "the %s at byte %" PRIu64 " is damaged: it does not fit the file's streamer info",
                         key->class_name, key->position);
    return true;
}

void root_document_clear(root_document *document) {
    barn_buffer_clear(&document->bytes);
    barn_arena_clear(&document->arena);
}

static root_value get(const root_object *object, const char *name, root_value_kind kind) {
    const root_value *value = object ? find_value(object->values, object->count, name, kind) : NULL;
    return value ? *value : (root_value){0};
}

root_value root_get_numbers(const root_object *object, const char *name) {
    return get(object, name, ROOT_VALUE_NUMBERS);
}

int64_t root_get_integer(const root_object *object, const char *name, int64_t absent) {
    root_value value = root_get_numbers(object, name);
    return value.count ? root_integer_at(value, 0) : absent;
}

double root_get_real(const root_object *object, const char *name, double absent) {
    root_value value = root_get_numbers(object, name);
    return value.count ? root_real_at(value, 0) : absent;
}

root_text root_get_text(const root_object *object, const char *name) {
    root_value value = get(object, name, ROOT_VALUE_TEXT);
    return (root_text){value.count ? (const char *)value.bytes : "", value.count};
}

const root_object *root_get_object(const root_object *object, const char *name) {
    return get(object, name, ROOT_VALUE_OBJECT).object;
}

const root_object *root_item(const root_object *list, size_t index) {
    return index < root_item_count(list) && !list->values[index].name ? list->values[index].object : NULL;
}

int64_t root_integer_at(root_value numbers, size_t index) {
    if (index >= numbers.count) return -1;
    return root_number_integer(numbers.type, numbers.bytes + index * barn_type_size(numbers.type));
}

double root_real_at(root_value numbers, size_t index) {
    if (index >= numbers.count) return 0;
    return root_number_real(numbers.type, numbers.bytes + index * barn_type_size(numbers.type));
}
