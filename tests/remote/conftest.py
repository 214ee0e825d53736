import os

import pytest
from servers import Xrootd


@pytest.fixture(autouse=True)
def no_credentials_or_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("BEARER_", "BARN_TOKEN_", "X509_", "XRD_", "SSL_CERT_")):
            monkeypatch.delenv(name)
    monkeypatch.delenv("XDG_RUNTIME_DIR", raising=False)


@pytest.fixture(scope="module")
def xrootd():
    with Xrootd() as server:
        yield server
