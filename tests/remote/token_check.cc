/* A stand-in for xrootd's SciTokens plugin, which Debian packages apart: it accepts every token. */
#include <climits>
#include <string>
#include <vector>

struct helper {
    virtual std::vector<std::string> IssuerList() { return {}; }
    virtual bool Validate(const char *, std::string &, long long *expiry, void *) {
        if (expiry) *expiry = INT_MAX;
        return true;
    }
};

helper *SciTokensHelper = new helper;
