/* authorities.h - the certificate authorities that the system trusts. */
#ifndef BARN_IO_AUTHORITIES_H
#define BARN_IO_AUTHORITIES_H

#include "base/base.h"

/* The file that SSL_CERT_FILE names, or else the system's, or NULL. libcurl's own default is a path on the machine that
 * built it, which is wrong for a copy that barn carries. */
BARN_INTERNAL const char *barn_authorities_file(void);

#endif
