package workdir

import (
	"errors"
	"sync"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/install/providers"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/funcs"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/builtin"
	"github.com/loam-iac/loam/internal/provider/kube"
	"github.com/loam-iac/loam/internal/provider/plugin"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/encryption"
)

// Providers are the folder's providers, installed and running.
type Providers struct {
	*provider.Pool
	Env   sys.Env
	Store *providers.Store
	// Install, if set, gets a provider that init has not installed.
	Install func(addr.Provider) (providers.Package, error)
	// Keys open the states that terraform_remote_state reads.
	Keys *encryption.Config
	// Kube is given to the built-in Kubernetes provider.
	Kube kube.Options
	// Pinned are the providers of a Spec document, which are installed on first use and need no lock file.
	Pinned map[addr.Provider]Pin
	// Folder, if set, is where their processes work, in place of the real one.
	Folder string

	caller   backend.Caller
	catalogs *plugin.Catalogs

	lineagesMu sync.Mutex
	lineages   map[addr.Instance]string
}

// Pin gets a provider's package, and what its process needs in its environment.
type Pin func() (_ providers.Package, env []string, _ error)

// Providers reads the lock file. The caller closes the result, which ends every process that it started.
func (d *Dir) Providers() (*Providers, error) {
	settings, err := d.Settings()
	if err != nil {
		return nil, err
	}
	p := &Providers{Env: d.Env, Kube: kube.Options{Env: d.Env}, caller: d.caller(), catalogs: d.catalogs}
	p.Store, err = providers.Open(d.DataDir, lockfile.Name, settings)
	if err != nil {
		return nil, err
	}
	p.Pool = provider.NewPool(p.find)
	return p, nil
}

// Host completes the sources that name no host, as config.Tree.Host asks. The state may be nil.
func (p *Providers) Host(s *state.State) func(addr.Provider) string {
	var inState []addr.Provider
	if s != nil {
		inState = s.Providers()
	}
	return func(source addr.Provider) string { return p.Store.Lock.ChooseHost(source, inState).Host }
}

// Required gives what a configuration and a state need, and has the tree name providers as the result does.
func (p *Providers) Required(tree *config.Tree, s *state.State) providers.Requirements {
	tree.Host = p.Host(s)
	required := tree.RequiredProviders()
	for _, source := range s.Providers() {
		required[p.AsLocked(source)] = append(required[p.AsLocked(source)], "")
	}
	return required
}

func (p *Providers) find(source addr.Provider) (provider.Package, error) {
	if source == addr.BuiltinTerraform {
		return builtin.New(p.remoteState, funcs.Builtin), nil
	}
	if source == addr.BuiltinKube {
		return kube.New(p.Kube), nil
	}
	if source.IsBuiltin() {
		return nil, errors.New("loam has no such built-in provider")
	}
	found, env, err := p.locate(source)
	if err != nil {
		return nil, err
	}
	c := plugin.Config{
		Provider: source, Executable: found.Executable, Hash: found.Hash, Env: p.Store.Config.Env.With(env...), Catalogs: p.catalogs,
	}
	c.Env.Copy = p.Folder
	if r := found.Reattach; r != nil {
		c.Reattach = &plugin.Reattach{ProtocolVersion: r.ProtocolVersion, Network: r.Network, Address: r.Address}
	}
	return plugin.New(c), nil
}

func (p *Providers) locate(source addr.Provider) (_ providers.Package, env []string, _ error) {
	if pin := p.Pinned[source]; pin != nil {
		return pin()
	}
	found, err := p.Store.Locate(source)
	if errors.Is(err, providers.ErrNeedsInit) && p.Install != nil {
		found, err = p.Install(source)
	}
	return found, nil, err
}

// AsLocked is the provider of the same name on the other public registry, if the lock file has only that one; else source itself.
func (p *Providers) AsLocked(source addr.Provider) addr.Provider {
	_, locked := p.Store.Lock.Providers[source]
	if locked || p.Pinned[source] != nil || source.Host != addr.DefaultHost && source.Host != addr.TerraformHost {
		return source
	}
	return p.Store.Lock.ChooseHost(addr.Provider{Namespace: source.Namespace, Type: source.Type}, []addr.Provider{source})
}
