/* sink.h - calls into a sink, and the sink that all formats of text share. The interface is in <internal/sink.h>. */
#ifndef BARN_FORMAT_SINK_H
#define BARN_FORMAT_SINK_H

#include "base/base.h"
#include <internal/sink.h>

static inline bool barn_sink_write(barn_sink *sink, const barn_batch *batch, void *prepared, barn_error *err) {
    return sink->ops->write(sink, batch, prepared, err);
}

static inline bool barn_sink_commit(barn_sink *sink, barn_error *err) { return sink->ops->commit(sink, err); }

static inline void barn_sink_close(barn_sink *sink) {
    if (sink) sink->ops->close(sink);
}

/* For a format whose `prepare` makes a GString of a batch's lines, and whose `discard` is barn_text_discard.
 * `heading` may be NULL. */
barn_sink *barn_text_sink_open(const barn_destination *to, const GString *heading, barn_error *err);
void barn_text_discard(void *lines);

#endif
