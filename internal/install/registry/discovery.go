package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
)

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
