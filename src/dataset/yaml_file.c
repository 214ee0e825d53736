/* yaml_file.c - see yaml_file.h. */
#include "dataset/yaml_file.h"

enum { MAX_NESTING = 16 };

/* libyaml takes quadratic time over deep nesting, and would load only the first of several documents. */
static bool check_outline(yaml_parser_t *parser, const char *path, barn_error *err) {
    int depth = 0, documents = 0;
    for (yaml_event_t event; yaml_parser_parse(parser, &event);) {
        yaml_event_type_t type = event.type;
        yaml_event_delete(&event);
        if (type == YAML_STREAM_END_EVENT) return true;
        depth += type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT;
        documents += type == YAML_DOCUMENT_START_EVENT;
        if (depth > MAX_NESTING || documents > 1)
            return barn_fail(err, BARN_ERROR_LIMIT, "%s:%zu: this file must be one document, at most %d levels deep",
                             path, parser->mark.line + 1, MAX_NESTING);
    }
    return true; /* loading reports the syntax error */
}

bool barn_yaml_load(yaml_document_t *document, const char *path, const char *text, size_t size, barn_error *err) {
    yaml_parser_t parsers[2];
    for (int i = 0; i < 2; i++) {
        yaml_parser_initialize(&parsers[i]);
        yaml_parser_set_input_string(&parsers[i], (const unsigned char *)text, size);
    }
    bool ok = check_outline(&parsers[0], path, err) &&
              (yaml_parser_load(&parsers[1], document) ||
               barn_fail(err, BARN_ERROR_FORMAT, "%s:%zu:%zu: this is not YAML or JSON: %s", path,
                         parsers[1].problem_mark.line + 1, parsers[1].problem_mark.column + 1,
                         parsers[1].problem ? parsers[1].problem : "out of memory"));
    for (int i = 0; i < 2; i++) yaml_parser_delete(&parsers[i]);
    return ok;
}
