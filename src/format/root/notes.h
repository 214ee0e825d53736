/* notes.h - what a ROOT file of kept rows says of them, beyond their columns.
 *
 * The notes are a table with one JSON text, so that hadd gives a merged file those of all its parts:
 *   version               1
 *   rows                  how many events this part has
 *   ledger                as source/ledger.h stores it, in a string
 *   variations_left_out   see barn_sink_notes; may be absent
 *   flagged               the columns that are None where their branch NAME_valid is false */
#ifndef BARN_FORMAT_ROOT_NOTES_H
#define BARN_FORMAT_ROOT_NOTES_H

#include "format/format.h"

#define ROOT_EVENTS_TABLE "Events"
#define ROOT_NOTES_TABLE "barn_notes"
#define ROOT_NOTES_COLUMN "json"
#define ROOT_VALID_SUFFIX "_valid"

enum { ROOT_NOTES_VERSION = 1 };

/* Takes over two tables that were just opened, on failure too, and gives the events as their notes describe them. */
barn_source *root_notes_wrap(barn_source *events, barn_source *notes, barn_error *err);

#endif
