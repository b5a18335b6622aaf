package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
)

// ModuleVersions lists the versions of the module NAMESPACE/NAME/SYSTEM.
func (c *Client) ModuleVersions(ctx context.Context, host, module string) (versions []string, err error) {
	base, err := c.Service(ctx, host, "modules.v1")
	if err != nil {
		return nil, err
	}
	list, _, err := getJSON[struct {
		Modules []struct{ Versions []struct{ Version string } }
	}](ctx, c, base.JoinPath(module, "versions"), host)
	if len(list.Modules) > 0 {
		for _, v := range list.Modules[0].Versions {
			versions = append(versions, v.Version)
		}
	}
	return versions, err
}

// ModuleLocation gives the source address of a version's package, and whether the registry's token goes with its download.
func (c *Client) ModuleLocation(ctx context.Context, host, module, version string) (source string, useToken bool, err error) {
	base, err := c.Service(ctx, host, "modules.v1")
	if err != nil {
		return "", false, err
	}
	resp, err := c.Get(ctx, base.JoinPath(module, version, "download"), host)
	if err != nil {
		return "", false, err
	}
	body, err := ReadBody(resp)
	if err != nil {
		return "", false, err
	}
	var answer struct {
		Location string
		UseToken bool `json:"use_registry_credentials"`
	}
	if json.Unmarshal(body, &answer) != nil || answer.Location == "" {
		answer.Location = resp.Header.Get("X-Terraform-Get")
	}
	if answer.Location == "" {
		return "", false, fmt.Errorf("%s did not say where the package is", redact(resp.Request.URL))
	}
	source, err = AbsoluteSource(resp.Request.URL, answer.Location)
	return source, answer.UseToken, err
}

// AbsoluteSource resolves a module's source against the URL that named it, if it is a relative link.
func AbsoluteSource(base *url.URL, source string) (string, error) {
	if !strings.HasPrefix(source, "/") && !strings.HasPrefix(source, "./") && !strings.HasPrefix(source, "../") {
		return source, nil
	}
	u, err := resolve(base, source)
	if err != nil {
		return "", err
	}
	return u.String(), nil
}
