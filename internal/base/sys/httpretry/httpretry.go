// Package httpretry makes the HTTP client of everything that loam asks again after a failure.
package httpretry

import (
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"golang.org/x/net/http/httpproxy"

	"github.com/loam-iac/loam/internal/base/sys"
)

// New makes a client that retries broken connections, 429 and most 5xx, and gives the last answer as it came.
// Its pauses double from least. A server's Retry-After is heeded, but no pause is longer than most.
func New(env sys.Env, retries int, least, most time.Duration) *retryablehttp.Client {
	c := retryablehttp.NewClient()
	c.HTTPClient.Transport.(*http.Transport).Proxy = Proxy(env)
	c.RetryMax = retries
	c.RetryWaitMin = least
	c.RetryWaitMax = most
	c.Logger = nil
	c.ErrorHandler = retryablehttp.PassthroughErrorHandler
	c.Backoff = func(least, most time.Duration, attempt int, resp *http.Response) time.Duration {
		return min(most, retryablehttp.DefaultBackoff(least, most, attempt, resp))
	}
	env.Chores.Add(func() { c.HTTPClient.CloseIdleConnections() })
	return c
}

// Proxy chooses a request's proxy as net/http does, but by the variables of a run.
func Proxy(env sys.Env) func(*http.Request) (*url.URL, error) {
	config := httpproxy.Config{
		HTTPProxy:  env.Get("HTTP_PROXY", "http_proxy"),
		HTTPSProxy: env.Get("HTTPS_PROXY", "https_proxy"),
		NoProxy:    env.Get("NO_PROXY", "no_proxy"),
		CGI:        env.Get("REQUEST_METHOD") != "",
	}
	choose := config.ProxyFunc()
	return func(r *http.Request) (*url.URL, error) { return choose(r.URL) }
}
