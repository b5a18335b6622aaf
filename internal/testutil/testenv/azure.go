//go:build integration && unix

package testenv

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"syscall"
	"testing"

	"github.com/loam-iac/loam/internal/testutil/azuretest"
)

// Azurite starts the blob service of the cloud's storage account, which has no container yet. The handler is the way to it.
func Azurite(t testing.TB, cloud *azuretest.Cloud) http.Handler {
	port := freePorts(t, 1)[0]
	address := net.JoinHostPort(host, port)
	server := command(Tool(t, "node/bin/node"), Tool(t, "node/bin/azurite-blob"), "--blobHost", host, "--blobPort", port,
		"--cert", cloud.CertFile, "--key", cloud.KeyFile, "--oauth", "basic", "--inMemoryPersistence", "--skipApiVersionCheck",
		"--disableTelemetry", "--silent")
	server.Dir = t.TempDir()
	server.Env = append(server.Env, "AZURITE_ACCOUNTS="+azuretest.Account+":"+azuretest.AccountKey)
	start(t, server, syscall.SIGKILL, func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	})
	authority, err := os.ReadFile(cloud.CertFile)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	blobs := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: address})
	blobs.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 16}
	blobs.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	cloud.ServeBlobs(blobs)
	return blobs
}
