/* yaml_file.h - parses the files that users write in YAML or JSON. */
#ifndef BARN_DATASET_YAML_FILE_H
#define BARN_DATASET_YAML_FILE_H

#include "base/base.h"
#include <yaml.h>

/* `path` is for messages. After a success, the caller deletes the document. */
bool barn_yaml_load(yaml_document_t *document, const char *path, const char *text, size_t size, barn_error *err);

#endif
