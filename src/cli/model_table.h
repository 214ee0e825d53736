/* model_table.h - a model as tables for people. */
#ifndef BARN_CLI_MODEL_TABLE_H
#define BARN_CLI_MODEL_TABLE_H

#include <barn/model.h>
#include <json.h>

void cli_print_model(barn_model_kind kind, json_object *model);

#endif
