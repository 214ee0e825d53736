/* asked.h - the columns that an analysis asks for with has() or col(default=). One that no input has may be misspelt.
 * Any thread may call these. */
#ifndef BARN_LANG_ASKED_H
#define BARN_LANG_ASKED_H

#include <barn/analysis.h>

/* `lack` is NULL where an input has the column, and otherwise the warning to give if none has. */
void barn_analysis_note_asked(barn_analysis *analysis, const char *name, const char *lack);
/* Gives each such warning once. Every input must have been compiled for. */
void barn_analysis_warn_of_asked(barn_analysis *analysis, void (*warn)(void *context, const char *text), void *context);

#endif
