package registrytest

import (
	"crypto/x509"
	"net/http/httptest"
	"os"
)

// Windows does not read SSL_CERT_FILE, so a test binary there trusts the servers' certificate in place of the system's.
func init() {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	_ = os.Setenv("GODEBUG", "x509usefallbackroots=1") //nolint:forbidigo // it is meant for the whole process
	x509.SetFallbackRoots(roots)
}
