package modules

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/bgentry/go-netrc/netrc"
	"github.com/rogpeppe/go-internal/robustio"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/install/registry"
)

const maxHops = 10

func addNetrcLogin(env sys.Env, u *url.URL) error {
	if u.User != nil {
		return nil
	}
	name := ".netrc"
	if runtime.GOOS == "windows" {
		name = "_netrc"
	}
	path := cmp.Or(env.Get("NETRC"), filepath.Join(env.Home(), name))
	text, err := env.ReadText(env.ExpandHome(path))
	if err != nil {
		return nil // the request goes with no login, and the server says if it needs one
	}
	logins, err := netrc.Parse(bytes.NewReader(text))
	if err != nil {
		// The parser's message quotes a word, which may be part of a password.
		if at, ok := errors.AsType[*netrc.Error](err); ok {
			path = fmt.Sprintf("%s:%d", path, at.LineNum)
		}
		return fmt.Errorf("%s is not in the netrc format: repair it, or name another file in NETRC", path)
	}
	machine := logins.FindMachine(u.Host)
	if machine == nil || machine.IsDefault() {
		machine = logins.FindMachine(u.Hostname())
	}
	if machine != nil {
		u.User = url.UserPassword(machine.Login, machine.Password)
	}
	return nil
}

// follow asks a web page which source it stands for, and fetches that.
func (in *Installer) follow(u *url.URL, tokenHost, dir string, hops int) error {
	if hops >= maxHops {
		return fmt.Errorf("it leads through more than %d other addresses", maxHops)
	}
	u.RawQuery = strings.TrimPrefix(u.RawQuery+"&terraform-get=1", "&")
	resp, err := in.client.Fetch(in.ctx, u, tokenHost)
	if err != nil {
		return err
	}
	page, err := registry.ReadBody(resp)
	if err != nil {
		return err
	}
	raw := cmp.Or(resp.Header.Get("X-Terraform-Get"), metaSource(page))
	if raw == "" {
		return errors.New(
			"the page names no module; if it is an archive, add ?archive=zip or the like, and if a repository, put git:: before it",
		)
	}
	raw, err = registry.AbsoluteSource(resp.Request.URL, raw)
	if err != nil {
		return err
	}
	next, err := parseRemote(raw)
	if err != nil {
		return err
	}
	if next.url.Scheme == "file" || next.method() == "file" {
		return errors.New("a web page may not name files on this machine")
	}
	whole := dir + ".next"
	if err := in.fetch(location{source: next}, whole, hops+1); err != nil {
		return err
	}
	subdir, err := findSubdir(whole, next.subdir)
	if err != nil {
		return err
	}
	return robustio.Rename(filepath.Join(whole, subdir), dir)
}

// metaSource gives the content of a page's terraform-get meta element.
func metaSource(page []byte) string {
	d := xml.NewDecoder(bytes.NewReader(page))
	d.Strict = false
	for {
		token, err := d.RawToken()
		if err != nil {
			return ""
		}
		if e, ok := token.(xml.StartElement); ok && strings.EqualFold(e.Name.Local, "meta") {
			attrs := map[string]string{}
			for _, a := range e.Attr {
				attrs[strings.ToLower(a.Name.Local)] = a.Value
			}
			if attrs["name"] == "terraform-get" {
				return attrs["content"]
			}
		}
	}
}
