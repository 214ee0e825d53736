/* tls.c - the server's certificate, and the check of a client's, through GnuTLS. */
#include "grid/server/http.h"
#include <arpa/inet.h>
#include <gnutls/crypto.h>
#include <gnutls/x509.h>

enum { DAY = 86400, LIFETIME_DAYS = 20 * 365 };

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gnutls_x509_crt_t, gnutls_x509_crt_deinit, NULL)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gnutls_x509_privkey_t, gnutls_x509_privkey_deinit, NULL)

static char *take_datum(gnutls_datum_t datum) {
    char *text = datum.data ? g_strndup((char *)datum.data, datum.size) : NULL;
    gnutls_free(datum.data);
    return text;
}

static gnutls_x509_privkey_t new_key(char **pem) {
    gnutls_x509_privkey_t key;
    gnutls_datum_t text = {0};
    gnutls_x509_privkey_init(&key);
    gnutls_x509_privkey_generate(key, GNUTLS_PK_ECDSA, GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0);
    gnutls_x509_privkey_export2_pkcs8(key, GNUTLS_X509_FMT_PEM, NULL, GNUTLS_PKCS_PLAIN, &text);
    *pem = take_datum(text);
    return key;
}

static gnutls_x509_crt_t new_certificate(const char *name, gnutls_x509_privkey_t key, unsigned usage) {
    gnutls_x509_crt_t certificate;
    uint8_t serial[16], key_id[32];
    size_t key_id_size = sizeof key_id;
    gnutls_rnd(GNUTLS_RND_NONCE, serial, sizeof serial);
    serial[0] = 1;
    gnutls_x509_crt_init(&certificate);
    gnutls_x509_crt_set_version(certificate, 3);
    gnutls_x509_crt_set_serial(certificate, serial, sizeof serial);
    gnutls_x509_crt_set_dn(certificate, name, NULL);
    gnutls_x509_crt_set_key(certificate, key);
    gnutls_x509_crt_get_key_id(certificate, 0, key_id, &key_id_size);
    gnutls_x509_crt_set_subject_key_id(certificate, key_id, key_id_size);
    gnutls_x509_crt_set_activation_time(certificate, time(NULL) - DAY);
    gnutls_x509_crt_set_expiration_time(certificate, time(NULL) + (time_t)LIFETIME_DAYS * DAY);
    gnutls_x509_crt_set_basic_constraints(certificate, usage == GNUTLS_KEY_KEY_CERT_SIGN, -1);
    gnutls_x509_crt_set_key_usage(certificate, usage);
    return certificate;
}

static char *sign(gnutls_x509_crt_t certificate, gnutls_x509_crt_t issuer, gnutls_x509_privkey_t key, barn_error *err) {
    uint8_t key_id[32];
    size_t key_id_size = sizeof key_id;
    gnutls_datum_t text = {0};
    gnutls_x509_crt_get_key_id(issuer, 0, key_id, &key_id_size);
    gnutls_x509_crt_set_authority_key_id(certificate, key_id, key_id_size);
    int result = gnutls_x509_crt_sign2(certificate, issuer, key, GNUTLS_DIG_SHA256, 0);
    if (result == 0) result = gnutls_x509_crt_export2(certificate, GNUTLS_X509_FMT_PEM, &text);
    if (result != 0) barn_fail(err, BARN_ERROR_FAILED, "cannot make a certificate: %s", gnutls_strerror(result));
    return take_datum(text);
}

static bool make_authority(const char *path, const char *key_path, barn_error *err) {
    g_autofree char *key_text = NULL;
    g_auto(gnutls_x509_privkey_t) key = new_key(&key_text);
    g_auto(gnutls_x509_crt_t) authority = new_certificate("CN=barn grid authority", key, GNUTLS_KEY_KEY_CERT_SIGN);
    g_autofree char *text = sign(authority, authority, key, err);
    return text && barn_grid_save(key_path, key_text, true, err) && barn_grid_save(path, text, true, err);
}

/* Does nothing if `name` is NULL. */
static bool read_pem(const grid_server *server, const char *name, char **text, barn_error *err) {
    g_autofree char *path = name ? g_canonicalize_filename(name, server->directory) : NULL;
    GError *error = NULL;
    return !path || g_file_get_contents(path, text, NULL, &error) || barn_fail_take_gerror(err, BARN_ERROR_IO, error);
}

static void add_name(gnutls_x509_crt_t certificate, const char *name) {
    uint8_t address[16];
    unsigned size = 0;
    if (inet_pton(AF_INET, name, address))
        size = 4;
    else if (inet_pton(AF_INET6, name, address))
        size = 16;
    if (size)
        gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_IPADDRESS, address, size, GNUTLS_FSAN_APPEND);
    else
        gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_DNSNAME, name, strlen(name), GNUTLS_FSAN_APPEND);
}

/* The authority stays, so that clients go on trusting a server whose name has changed. */
static bool make_identity(grid_server *server, const char *host, grid_identity *identity, barn_error *err) {
    g_autofree char *path = grid_path(server, "tls/ca.pem"), *key_path = grid_path(server, "tls/ca.key");
    g_autofree char *key_text = NULL;
    if (!g_file_test(path, G_FILE_TEST_EXISTS) && !make_authority(path, key_path, err)) return false;
    if (!read_pem(server, path, &identity->ca, err) || !read_pem(server, key_path, &key_text, err)) return false;
    g_auto(gnutls_x509_crt_t) authority = NULL;
    g_auto(gnutls_x509_privkey_t) authority_key = NULL;
    gnutls_x509_crt_init(&authority);
    gnutls_x509_privkey_init(&authority_key);
    gnutls_datum_t ca = {(uint8_t *)identity->ca, strlen(identity->ca)},
                   ca_key = {(uint8_t *)key_text, strlen(key_text)};
    if (gnutls_x509_crt_import(authority, &ca, GNUTLS_X509_FMT_PEM) != 0 ||
        gnutls_x509_privkey_import2(authority_key, &ca_key, GNUTLS_X509_FMT_PEM, NULL, 0) != 0)
        return barn_fail(err, BARN_ERROR_FORMAT, "'%s' or its key is damaged", path);

    g_auto(gnutls_x509_privkey_t) key = new_key(&identity->key);
    g_auto(gnutls_x509_crt_t) certificate = new_certificate("CN=barn grid", key, GNUTLS_KEY_DIGITAL_SIGNATURE);
    gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_SERVER, false);
    const char *const names[] = {host, g_get_host_name(), "localhost", "127.0.0.1", "::1"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) add_name(certificate, names[i]);
    return (identity->certificate = sign(certificate, authority, authority_key, err)) != NULL;
}

bool grid_identity_load(grid_server *server, const char *host, grid_identity *identity, barn_error *err) {
    const json_object *settings = server->settings;
    if (!read_pem(server, json_text(settings, "client_ca"), &identity->client_ca, err)) return false;
    if (!json_get(settings, "certificate")) return make_identity(server, host, identity, err);
    return read_pem(server, json_text(settings, "certificate"), &identity->certificate, err) &&
           read_pem(server, json_text(settings, "key"), &identity->key, err) &&
           read_pem(server, json_text(settings, "ca"), &identity->ca, err);
}

void grid_identity_clear(grid_identity *identity) {
    g_free(identity->certificate);
    g_free(identity->key);
    g_free(identity->ca);
    g_free(identity->client_ca);
}

/* The HTTP library asks clients for certificates, but lets in any or none. */
char *grid_verified_subject(void *tls_session) {
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID, (uint8_t *)GNUTLS_KP_TLS_WWW_CLIENT, 0};
    unsigned problems = 0, count = 0;
    if (gnutls_certificate_verify_peers(tls_session, &purpose, 1, &problems) != 0 || problems) return NULL;
    const gnutls_datum_t *chain = gnutls_certificate_get_peers(tls_session, &count);
    g_auto(gnutls_x509_crt_t) certificate = NULL;
    gnutls_datum_t name = {0};
    gnutls_x509_crt_init(&certificate);
    if (!count || gnutls_x509_crt_import(certificate, chain, GNUTLS_X509_FMT_DER) != 0 ||
        gnutls_x509_crt_get_dn3(certificate, &name, 0) != 0)
        return NULL;
    bool is_text = g_utf8_validate_len((char *)name.data, name.size, NULL);
    g_autofree char *subject = take_datum(name);
    return is_text ? g_steal_pointer(&subject) : NULL;
}
