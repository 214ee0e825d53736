/* ubjson.h - Universal Binary JSON, as XGBoost writes it, into the values of a JSON document. */
#ifndef BARN_FUNCTIONS_PREDICTOR_UBJSON_H
#define BARN_FUNCTIONS_PREDICTOR_UBJSON_H

#include "functions/document.h"

/* For bytes that start with '{'. */
bool barn_is_ubjson(const barn_buffer *bytes);
/* The values last as long as the bytes and the arena. */
document *barn_ubjson_parse(const barn_buffer *bytes, barn_arena *arena, barn_error *err);

#endif
