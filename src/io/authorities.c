/* authorities.c - see authorities.h. */
#include "io/authorities.h"
#include <unistd.h>

const char *barn_authorities_file(void) {
    /* Of Debian, Red Hat and SUSE, and their kin. */
    static const char *const places[] = {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                         "/etc/ssl/ca-bundle.pem"};
    const char *chosen = g_getenv("SSL_CERT_FILE");
    if (chosen && *chosen) return chosen;
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        if (access(places[i], R_OK) == 0) return places[i];
    return NULL;
}
