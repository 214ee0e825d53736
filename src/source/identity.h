/* identity.h - what tells one input from another, and an input from its later self.
 *
 *   info.identity   2:NAME:CONTENT:OPTIONS, which stays the same when the file is copied, moved or served
 *     NAME          what the writer calls it: a UUID, with a tree's key and entries; may be empty
 *     CONTENT       a hash of the table's description and of bytes spread over its data; after a ~ if some are left out
 *     OPTIONS       a hash of the settings that change what is read; empty if there are none
 *   info.stamp      the size and time of the file, or its entity tag: any rewrite changes it, and so may a copy
 *
 * What is stored is an identity, perhaps followed by :STAMP. Version 1 is a NAME or a STAMP alone. A part that one side
 * lacks is not compared. Text from a pipe has no identity. */
#ifndef BARN_SOURCE_IDENTITY_H
#define BARN_SOURCE_IDENTITY_H

#include "base/arena.h"
#include "io/range.h"
#include "source/source.h"

/* What to store so that any rewrite is noticed, though a copy may then pass for one: for checkpoints and caches.
 * NULL if there is no identity. The caller frees it. */
BARN_INTERNAL char *barn_identity_exact(const barn_source_info *info);
/* What to store beside row numbers, so that they are never applied to other events. It has the stamp only where the
 * content's own marks are too weak. NULL if nothing can vouch for the input. The caller frees it. */
BARN_INTERNAL char *barn_identity_for_pointers(const barn_source_info *info);
/* Whether an open input is the one of which `stored` was kept, in any of the forms above, and is read in the same way.
 * NULL fits only an input without an identity. */
BARN_INTERNAL bool barn_identity_matches(const char *stored, const barn_source_info *info);

/* Whether two stored identities are of the same events, wherever they lay and however they were read: a copy has the
 * events of its original. False if either is NULL. */
BARN_INTERNAL bool barn_identity_same_events(const char *a, const char *b);
/* The identity without OPTIONS and STAMP, as a key for the table's events wherever they lie. NULL for NULL. The caller
 * frees it. One made from version 1 equals no later one, though barn_identity_same_events knows it. */
BARN_INTERNAL char *barn_identity_key(const char *identity);
/* The NAME of a stored identity, or "". The caller frees it. */
BARN_INTERNAL char *barn_identity_name(const char *identity);

/* For a source that also reads `other`, in the way that `how` (or NULL) spells. Its events stay the same, so `other`
 * goes into its OPTIONS and its stamp. If either has no identity, it then has none. */
void barn_identity_add_source(barn_source_info *info, const barn_source_info *other, const char *how,
                              barn_arena *arena);

/* For formats. One sets info.identity to the NAME, or leaves it NULL, and adds to the source's marks. */

enum { BARN_MARKED_RANGES = 16 };

void barn_marks_add(barn_marks *marks, const void *bytes, size_t size);
/* Adds the ends of up to BARN_MARKED_RANGES ranges, where compressed blocks and pages keep their checksums, in one
 * round trip. A range outside the file is passed over: reading it will tell of the damage. */
bool barn_marks_add_ranges(barn_marks *marks, barn_stream *stream, const barn_range *ranges, size_t count,
                           barn_error *err);
/* For a format that leaves no marks of its own: adds all of a small file, or pieces of a large one. */
bool barn_marks_add_file(barn_marks *marks, barn_stream *stream, barn_error *err);

/* Sets info.identity and info.stamp of a source that its format has just opened. */
void barn_identity_complete(barn_source *source);

#endif
