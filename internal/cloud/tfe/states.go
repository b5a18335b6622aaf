package tfe

import (
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/loam-iac/loam/internal/base/sys/logs"
)

// largestInline is the most that goes in the request which makes a version. That way is all or nothing, but meets the
// API's limit on a request's size sooner than an upload does.
const largestInline = 2 << 20

// StateVersion is one stored state. Its content never changes.
type StateVersion struct {
	ID            string `json:"-"`
	DownloadURL   string `json:"hosted-state-download-url"`
	UploadURL     string `json:"hosted-state-upload-url"`
	JSONUploadURL string `json:"hosted-json-state-upload-url"`
}

// CurrentState answers 404 if there is none, if the workspace is gone, and if the token may not read it.
func (c *Client) CurrentState(ctx context.Context, workspaceID string) (StateVersion, error) {
	found, err := one[StateVersion](ctx, c, c.patient, http.MethodGet, c.address("workspaces", workspaceID, "current-state-version"), nil)
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Status == http.StatusNotFound && refusal.page {
		err = c.notAPI()
	}
	found.Attributes.ID = found.ID
	return found.Attributes, err
}

func (c *Client) object(ctx context.Context, method, link string, body []byte) ([]byte, error) {
	to, err := c.api.Parse(link)
	if link == "" || err != nil || to.Scheme != "https" && to.Scheme != c.api.Scheme {
		return nil, fmt.Errorf("%s gave no usable address for the state's content", c.api.Host)
	}
	return c.send(ctx, c.patient, method, to, "application/octet-stream", body)
}

// Download gives a version's content, which is never empty.
func (c *Client) Download(ctx context.Context, v StateVersion) ([]byte, error) {
	data, err := c.object(ctx, http.MethodGet, v.DownloadURL, nil)
	if err == nil && len(data) == 0 {
		err = errors.New("it has no content")
	}
	if err != nil {
		return nil, fmt.Errorf("the state version %s cannot be downloaded: %w", v.ID, err)
	}
	return data, nil
}

// NewState is a state to store. Serial and Lineage must be those in it.
type NewState struct {
	Serial  uint64 `json:"serial"`
	Lineage string `json:"lineage,omitempty"`
	// Force lifts the rules that the serial grows and the lineage stays.
	Force bool   `json:"force"`
	State []byte `json:"state,omitempty"`
	// JSON and Outputs are as `show -json` has them. Both may be nil.
	JSON    []byte `json:"json-state,omitempty"`
	Outputs []byte `json:"json-state-outputs,omitempty"`
}

// AddState makes a state the current one of a workspace that the token's user has locked, and gives the version's ID.
// After an error it may be stored all the same.
func (c *Client) AddState(ctx context.Context, workspaceID string, s NewState) (string, error) {
	to := c.address("workspaces", workspaceID, "state-versions")
	sum := fmt.Sprintf("%x", md5.Sum(s.State))
	if len(s.State)+len(s.JSON) > largestInline {
		bare := s
		bare.State = nil
		bare.JSON = nil
		pending, err := c.addVersion(ctx, to, bare, sum)
		if err == nil && pending.UploadURL != "" {
			return pending.ID, c.upload(ctx, pending, s)
		}
		// A server that takes no uploads finds the request incomplete.
		if err != nil && !Answered(err, http.StatusBadRequest, http.StatusUnprocessableEntity) {
			return "", err
		}
	}
	made, err := c.addVersion(ctx, to, s, sum)
	return made.ID, err
}

func (c *Client) addVersion(ctx context.Context, to *url.URL, s NewState, sum string) (StateVersion, error) {
	type attributes struct {
		NewState
		MD5 string `json:"md5"`
	}
	body := document(resource[attributes]{Type: "state-versions", Attributes: attributes{s, sum}})
	made, err := one[StateVersion](ctx, c, c.careful, http.MethodPost, to, body)
	made.Attributes.ID = made.ID
	return made.Attributes, err
}

// upload does not fail a stored state for want of its description.
func (c *Client) upload(ctx context.Context, pending StateVersion, s NewState) error {
	if _, err := c.object(ctx, http.MethodPut, pending.UploadURL, s.State); err != nil || s.JSON == nil {
		return err
	}
	if _, err := c.object(ctx, http.MethodPut, pending.JSONUploadURL, s.JSON); err != nil {
		logs.Core().Warn("the JSON form of the state was not uploaded", "version", pending.ID, "error", err)
	}
	return nil
}
