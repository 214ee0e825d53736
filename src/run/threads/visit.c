/* visit.c - a traversal whose work is the caller's. */
#include "run/threads/traversal.h"

static bool choose(void *context, barn_traversal_input *input, barn_error *err) {
    const barn_visitor *visitor = context;
    return visitor->choose(visitor->context, input->index, input->source, input->columns, &input->column_count, err);
}

static bool visit(void *context, G_GNUC_UNUSED barn_traversal_input *input, const barn_place *place,
                  barn_reader *reader, void **product, barn_error *err) {
    const barn_visitor *visitor = context;
    return visitor->visit(visitor->context, place, reader, product, err);
}

static void discard(void *context, void *product) {
    const barn_visitor *visitor = context;
    if (product && visitor->discard) visitor->discard(visitor->context, product);
}

static void deliver_all(barn_traversal *traversal, barn_visitor *visitor) {
    barn_error error;
    barn_place place;
    void *product = NULL;
    bool ok = true;
    while (ok && (ok = barn_traversal_next(traversal, &place, &product, &error)) && place.source) {
        ok = visitor->deliver(visitor->context, &place, product, &error);
        discard(visitor, product);
    }
    if (!ok) barn_traversal_stop(traversal, &error);
}

bool barn_visit(barn_dataset *dataset, const barn_visitor *visitor, const barn_run_options *options, barn_error *err) {
    static const barn_traversal_ops ops = {.open = choose, .visit = visit, .discard = discard};
    barn_visitor copy = *visitor;
    barn_traversal_mode mode = visitor->deliver ? BARN_TRAVERSAL_ORDERED : BARN_TRAVERSAL_SHARED;
    g_autoptr(barn_traversal) traversal = barn_traversal_new(dataset, options, mode, &ops, &copy, err);
    if (!traversal) return false;
    if (visitor->deliver) deliver_all(traversal, &copy);
    return barn_traversal_finish(traversal, err) && barn_traversal_report(traversal, err);
}
