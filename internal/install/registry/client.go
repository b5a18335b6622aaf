// Package registry speaks to servers: service discovery, the provider, module and mirror protocols, and login.
package registry

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/loam-iac/loam/internal/install/cliconfig"
)

const (
	maxDocument = 64 << 20
	// stallLimit is how long a transfer may deliver nothing.
	stallLimit = time.Minute
)

// ErrNotFound means that the server does not have what was asked for.
var ErrNotFound = errors.New("not found")

// Client is safe for concurrent use.
type Client struct {
	// HTTP retries failed requests.
	HTTP *retryablehttp.Client

	config   *cliconfig.Config
	services memo[serviceList]
	tokens   memo[string]
}

// memo computes one result for each key.
type memo[T any] struct{ calls sync.Map }

func (m *memo[T]) get(key string, compute func() (T, error)) (T, error) {
	call, _ := m.calls.LoadOrStore(key, sync.OnceValues(compute))
	return call.(func() (T, error))()
}

// New makes a client. It opens no connection until it is used.
func New(config *cliconfig.Config) *Client {
	h := retryablehttp.NewClient()
	h.Logger, h.RetryMax, h.RetryWaitMin = nil, config.Retries, 250*time.Millisecond
	h.ErrorHandler = retryablehttp.PassthroughErrorHandler
	h.HTTPClient.Transport.(*http.Transport).ResponseHeaderTimeout = config.Timeout
	h.HTTPClient.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		if len(via) >= 10 {
			return errors.New("stopped after 10 redirects")
		}
		if req.URL.Host != via[0].URL.Host || req.URL.Scheme != via[0].URL.Scheme {
			req.Header.Del("Authorization")
		}
		return nil
	}
	return &Client{HTTP: h, config: config}
}

// Redact drops the parts of a URL that may hold secrets.
func Redact(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// Get requests u, with the token of tokenHost unless that is empty, and fails unless the answer is a success.
func (c *Client) Get(ctx context.Context, u *url.URL, tokenHost string) (*http.Response, error) {
	var token string
	if tokenHost != "" {
		var err error
		if token, err = c.tokens.get(tokenHost, func() (string, error) { return c.config.Token(ctx, tokenHost) }); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	resp, err := c.send(ctx, u, token)
	if err != nil {
		cancel()
		if inner, ok := errors.AsType[*url.Error](err); ok {
			err = inner.Err
		}
		return nil, fmt.Errorf("%s: %w", Redact(u), err)
	}
	resp.Body = &watchedBody{resp.Body, time.AfterFunc(stallLimit, cancel), cancel}
	if resp.StatusCode/100 == 2 {
		return resp, nil
	}
	_ = resp.Body.Close()
	switch code := resp.StatusCode; {
	case code == http.StatusNotFound:
		return nil, fmt.Errorf("%s: %w", Redact(u), ErrNotFound)
	case tokenHost != "" && (code == http.StatusUnauthorized || code == http.StatusForbidden):
		return nil, fmt.Errorf("%s refused access (HTTP %d): run \"loam login %s\" or set its TF_TOKEN_ variable", Redact(u), code, tokenHost)
	}
	return nil, fmt.Errorf("%s answered HTTP %d", Redact(u), resp.StatusCode)
}

func (c *Client) send(ctx context.Context, u *url.URL, token string) (*http.Response, error) {
	req, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "loam")
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return c.HTTP.Do(req)
}

// watchedBody ends a transfer that has stalled.
type watchedBody struct {
	io.ReadCloser
	timer  *time.Timer
	cancel context.CancelFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(stallLimit)
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	b.timer.Stop()
	defer b.cancel()
	return b.ReadCloser.Close()
}

// ReadBody reads and closes an answer that is a document rather than a package.
func ReadBody(resp *http.Response) ([]byte, error) {
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxDocument+1))
	if len(body) > maxDocument {
		err = fmt.Errorf("the answer is over %d MiB", maxDocument>>20)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Redact(resp.Request.URL), err)
	}
	return body, nil
}

// getJSON also gives the URL that answered, which relative links in the answer start from.
func getJSON[T any](ctx context.Context, c *Client, u *url.URL, tokenHost string) (v T, from *url.URL, err error) {
	resp, err := c.Get(ctx, u, tokenHost)
	if err != nil {
		return v, nil, err
	}
	body, err := ReadBody(resp)
	if err != nil {
		return v, nil, err
	}
	if err := json.Unmarshal(body, &v); err != nil {
		return v, nil, fmt.Errorf("%s did not answer with the expected JSON: %w", Redact(u), err)
	}
	return v, resp.Request.URL, nil
}

// Download saves u at path, starting again if the transfer breaks, and gives its SHA-256 in hex.
// progress, unless nil, is told the bytes so far and the total, which is negative when unknown.
func (c *Client) Download(ctx context.Context, u *url.URL, tokenHost, path string, progress func(done, total int64)) (string, error) {
	for attempt := 0; ; attempt++ {
		resp, err := c.Get(ctx, u, tokenHost)
		if err != nil {
			return "", err
		}
		sum, err := save(resp, path, progress)
		if err == nil {
			return sum, nil
		}
		if attempt >= c.config.Retries || ctx.Err() != nil {
			return "", fmt.Errorf("download %s: %w", Redact(u), err)
		}
	}
}

func save(resp *http.Response, path string, progress func(done, total int64)) (string, error) {
	defer func() { _ = resp.Body.Close() }()
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	for done := int64(0); err == nil; {
		var n int64
		n, err = io.CopyN(io.MultiWriter(file, sum), resp.Body, 1<<20)
		if done += n; progress != nil && n > 0 {
			progress(done, resp.ContentLength)
		}
	}
	if err == io.EOF {
		err = nil
	}
	return hex.EncodeToString(sum.Sum(nil)), errors.Join(err, file.Close())
}

type serviceList struct {
	base    *url.URL
	entries map[string]json.RawMessage
}

func (c *Client) discover(ctx context.Context, host string) (serviceList, error) {
	return c.services.get(host, func() (list serviceList, err error) {
		list.base = &url.URL{Scheme: "https", Host: host, Path: "/.well-known/terraform.json"}
		if given, ok := c.config.Services[host]; ok {
			err = json.Unmarshal(given, &list.entries)
			return list, err
		}
		list.entries, list.base, err = getJSON[map[string]json.RawMessage](ctx, c, list.base, host)
		if errors.Is(err, ErrNotFound) {
			err = nil // a host that offers no service
		}
		return list, err
	})
}

// Service gives the base URL of one of a host's services, such as "modules.v1".
func (c *Client) Service(ctx context.Context, host, id string) (*url.URL, error) {
	list, err := c.discover(ctx, host)
	if err != nil {
		return nil, err
	}
	var link string
	if json.Unmarshal(list.entries[id], &link) != nil {
		return nil, fmt.Errorf("%s does not offer the service %s: check the host name", host, id)
	}
	return resolve(list.base, link)
}

func resolve(base *url.URL, link string) (*url.URL, error) {
	u, err := base.Parse(link)
	if err != nil || strings.TrimSpace(link) == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fmt.Errorf("%s gave a link that is missing or is not an http(s) URL", Redact(base))
	}
	return u, nil
}
