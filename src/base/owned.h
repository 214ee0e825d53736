/* owned.h - lets g_autoptr free the handles of the public API, and JSON values. */
#ifndef BARN_BASE_OWNED_H
#define BARN_BASE_OWNED_H

#include <barn/analysis.h>
#include <barn/dataset.h>
#include <barn/grid.h>
#include <barn/histogram.h>
#include <barn/result.h>
#include <barn/run.h>
#include <barn/source.h>
#include <glib.h>
#include <json.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_analysis, barn_analysis_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_dataset, barn_dataset_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_file, barn_file_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_grid, barn_grid_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_histogram, barn_histogram_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_result, barn_result_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_scan, barn_scan_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_source, barn_source_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

#endif
