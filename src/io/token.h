/* token.h - the user's bearer token, and the hosts that may have it. */
#ifndef BARN_IO_TOKEN_H
#define BARN_IO_TOKEN_H

#include "base/base.h"

#define BARN_TOKEN_WITHHELD "barn sends your token only to the hosts in BARN_TOKEN_HOSTS and in the site rules"

/* Looks where WLCG's Bearer Token Discovery says. *token, which the caller frees, is NULL if there is none. */
BARN_INTERNAL bool barn_token_find(char **token, barn_error *err);
/* Whoever gets a token can use it, and a URL may come from someone else's list or skim. */
BARN_INTERNAL bool barn_token_may_go_to(const char *host);

#endif
