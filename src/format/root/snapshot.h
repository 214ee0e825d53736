/* snapshot.h - a tree that RDataFrame's Snapshot wrote with its variations. */
#ifndef BARN_FORMAT_ROOT_SNAPSHOT_H
#define BARN_FORMAT_ROOT_SNAPSHOT_H

#include "format/format.h"
#include "format/root/container.h"

/* Takes over a tree that was just opened, or NULL. Returns it as it is unless it is such a snapshot, and else a source
 * that also has the masks of column/masks.h. */
barn_source *root_snapshot_wrap(barn_root_container *container, barn_source *tree, barn_error *err);

#endif
