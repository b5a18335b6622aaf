package modules

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/spawn"
)

const parallelDownloads = 8

// unattended keeps git and ssh from asking for logins, which several cannot do at once on one terminal.
var unattended = []string{"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=force", "SSH_ASKPASS=false"}

// Call is a module call that Find will be asked for.
type Call struct {
	Addr               addr.Module
	Source, Constraint string
}

type wanted struct {
	request
	call string
}

// fetched is a package that waits in a scratch folder for its call.
type fetched struct {
	dir    string
	cached bool
}

// Prefetch gets the missing packages of some calls, several at a time. It installs nothing and reports no failure:
// Find tries again by itself, where it can ask for a login.
func (in *Installer) Prefetch(calls []Call) {
	in.mu.Lock()
	defer in.mu.Unlock()
	missing := in.missing(calls)
	if len(missing) < 2 {
		return
	}
	packages := map[string]location{}
	for _, w := range in.locateAll(missing) {
		pkg, chosen, err := in.locate(w.request)
		if err != nil || pkg.method() == "file" {
			continue
		}
		in.announce(w.call, w.request, chosen)
		pkg.subdir = ""
		if _, done := in.downloaded[pkg.key()]; !done {
			packages[pkg.key()] = pkg
		}
	}
	if len(packages) > 1 {
		in.fetchAll(slices.Collect(maps.Values(packages)))
	}
}

func (in *Installer) missing(calls []Call) (list []wanted) {
	for _, c := range calls {
		r, err := parseRequest(c.Source, c.Constraint)
		if err != nil || r.local != "" {
			continue
		}
		key := keyOf(c.Addr)
		r.adoptHost(in.records[key])
		if in.options.Upgrade || r.unmetBy(in.env, in.records[key]) != nil {
			list = append(list, wanted{r, key})
		}
	}
	return list
}

// helper can locate and fetch beside others.
func (in *Installer) helper() *Installer {
	return &Installer{
		ctx: in.ctx, env: in.env.With(unattended...), options: in.options, client: in.client,
		versions: map[string][]string{}, locations: map[string]location{},
	}
}

// locateAll asks about each registry module in parallel, and gives the requests that locate can now answer from memory.
func (in *Installer) locateAll(list []wanted) (located []wanted) {
	byModule := map[string][]int{}
	for i, w := range list {
		if w.module != "" {
			name := w.host + "/" + w.module
			byModule[name] = append(byModule[name], i)
		}
	}
	failed := make([]bool, len(list))
	var helpers []*Installer
	var g spawn.ErrGroup
	g.SetLimit(parallelDownloads)
	for name, indexes := range byModule {
		if in.versions[name] != nil {
			continue // what is known must stay so, or calls of one release could get two packages
		}
		h := in.helper()
		helpers = append(helpers, h)
		g.Go(func() error {
			var err error
			for _, i := range indexes {
				if err == nil {
					_, _, err = h.locate(list[i].request)
				}
				failed[i] = err != nil
			}
			return nil
		})
	}
	_ = g.Wait()
	for _, h := range helpers {
		maps.Copy(in.versions, h.versions)
		maps.Copy(in.locations, h.locations)
	}
	for i, w := range list {
		if !failed[i] {
			located = append(located, w)
		}
	}
	return located
}

func (in *Installer) fetchAll(packages []location) {
	parent := in.env.Path(filepath.Join(in.dataDir, "modules"))
	if os.MkdirAll(parent, 0o755) != nil {
		return
	}
	scratch, err := os.MkdirTemp(parent, ".partial-")
	if err != nil {
		return
	}
	in.scratch = append(in.scratch, scratch)
	h := in.helper()
	results := make([]fetched, len(packages))
	var g spawn.ErrGroup
	g.SetLimit(parallelDownloads)
	for i, pkg := range packages {
		g.Go(func() error {
			dir := filepath.Join(scratch, strconv.Itoa(i))
			if cached, err := h.fetchShared(pkg, dir); err == nil {
				results[i] = fetched{dir, cached}
			}
			return nil
		})
	}
	_ = g.Wait()
	for i, pkg := range packages {
		if results[i].dir != "" {
			in.ready[pkg.key()] = results[i]
		}
	}
}
