/* row_table.h - a sink that prints rows in aligned columns, for people. */
#ifndef BARN_CLI_ROW_TABLE_H
#define BARN_CLI_ROW_TABLE_H

#include <internal/sink.h>

extern const barn_sink_format cli_row_table;

#endif
