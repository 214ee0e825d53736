/* visit.c - a job whose work is the caller's. */
#include "run/job.h"

static bool choose(void *context, barn_job_input *input, barn_error *err) {
    const barn_visitor *visitor = context;
    return visitor->choose(visitor->context, input->index, input->source, input->columns, &input->column_count, err);
}

static bool visit(void *context, G_GNUC_UNUSED barn_job_input *input, const barn_place *place, barn_reader *reader,
                  void **product, barn_error *err) {
    const barn_visitor *visitor = context;
    return visitor->visit(visitor->context, place, reader, product, err);
}

static void discard(void *context, void *product) {
    const barn_visitor *visitor = context;
    if (product && visitor->discard) visitor->discard(visitor->context, product);
}

static void deliver_all(barn_job *job, barn_visitor *visitor) {
    barn_error error;
    barn_place place;
    void *product = NULL;
    bool ok = true;
    while (ok && (ok = barn_job_next(job, &place, &product, &error)) && place.source) {
        ok = visitor->deliver(visitor->context, &place, product, &error);
        discard(visitor, product);
    }
    if (!ok) barn_job_stop(job, &error);
}

bool barn_visit(barn_dataset *dataset, const barn_visitor *visitor, const barn_run_options *options, barn_error *err) {
    static const barn_job_ops ops = {.open = choose, .visit = visit, .discard = discard};
    barn_visitor copy = *visitor;
    barn_job_mode mode = visitor->deliver ? BARN_JOB_ORDERED : BARN_JOB_SHARED;
    g_autoptr(barn_job) job = barn_job_new(dataset, options, mode, &ops, &copy, err);
    if (!job) return false;
    if (visitor->deliver) deliver_all(job, &copy);
    return barn_job_finish(job, err) && barn_job_report(job, err);
}
