/* write_each.h - rows that go to one file for each input, perhaps with a row for each of its events. */
#ifndef BARN_RUN_WRITE_EACH_H
#define BARN_RUN_WRITE_EACH_H

#include <internal/sink.h>

/* As barn_write_rows. A file appears when its input is done, so a failure leaves those of other inputs. */
bool barn_write_each(barn_analysis *analysis, barn_dataset *dataset, const barn_write_options *write,
                     const barn_run_options *options, barn_result **result, barn_error *err);

#endif
