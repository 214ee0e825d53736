/* import.c - other analysis files, which run once, where they are first imported. */
#include "lang/builtins/builtins.h"

typedef struct {
    const site_file *file;
    value *module; /* NULL while it runs */
} imported;

static value *run_module(compiler *c, const site_file *file) {
    for (size_t i = 0; i < c->modules.count; i++) {
        const imported *earlier = c->modules.items[i];
        if (earlier->file == file && !earlier->module)
            refuse(c, "'%s' imports itself, directly or through another file", file->name);
        if (earlier->file == file) return earlier->module;
    }
    if (c->g->at != c->top) refuse(c, "an import cannot depend on the event; move it to the top of the file");
    if (c->region) refuse(c, "an import cannot be in a region; move it to the top of the file");
    imported *entry = scratch(c, imported, 1);
    entry->file = file;
    pile_add(&c->arena, &c->modules, entry);
    frame *importer = c->frame;
    c->frame = frame_new(c, c->event, FRAME_MODULE);
    run_statement(c, compiler_parse(c, file, false));
    entry->module = value_copy(c, &(value){.kind = V_MODULE, .valid = c->g->yes, .frame = c->frame});
    c->frame = importer;
    return entry->module;
}

static value *find_module(compiler *c, const char *name) {
    if (strcmp(name, "math") == 0 || strcmp(name, "itertools") == 0 || strcmp(name, "barn") == 0)
        return builtin_constant(c, "math");
    const char *file = analysis_module_file(&c->arena, name);
    const analysis_part *module = analysis_find(&c->analysis->modules, file);
    if (module) return run_module(c, &module->file);
    refuse(
        c,
        "cannot import '%s': there is no '%s' beside the analysis, and of Python's modules only math and itertools are "
        "built in; sqrt, abs and the like need no import",
        name, file);
}

void run_import(compiler *c, syntax *s) {
    value *module = find_module(c, s->text);
    if (s->kind == S_IMPORT) {
        assign_name(c, s->kids[0]->text, module, OWN);
        return;
    }
    for (size_t i = 0; i < s->count; i += 2) {
        site outer = compiler_enter(c, s->kids[i]);
        assign_name(c, s->kids[i + 1]->text, module_member(c, module, s->kids[i]->text), BORROWED);
        compiler_leave(c, outer);
    }
    for (size_t i = 0; s->count == 0 && module->frame && i < module->frame->bindings.count; i++) {
        const binding *b = module->frame->bindings.items[i];
        if (b->value && *b->name != '_') assign_name(c, b->name, b->value, BORROWED);
    }
}
