// Package kube is the provider terraform.io/builtin/kube, which keeps any Kubernetes object by server-side apply.
package kube

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"k8s.io/client-go/rest"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/settings"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/cloud/kubeconfig"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/kube/manifests"
	"github.com/loam-iac/loam/internal/provider/schema"
)

const defaultManager = "loam"

// Options are what a front end can give the provider beside its block. Any may be nil.
type Options struct {
	// Env has the variables and the folder that the block's arguments are completed from.
	Env sys.Env
	// Cluster takes the place of the block's arguments. Since it may follow kubectl's current context,
	// a cluster at another address is then not given the objects that it lacks. The error may wrap ErrAmbiguous.
	Cluster func(context.Context) (*rest.Config, error)
	// Secret reads the value that a ref:// in a Secret names. Without it, such text is plain data.
	Secret func(ctx context.Context, ref string) ([]byte, error)
	// Watcher learns of each object that is read or applied.
	Watcher *Watcher
}

type instance struct {
	provider.Unsupported
	Options
	block *schema.Block
	// connect is set by Configure. It makes no request.
	connect func() (*cluster, error)
	// stopped ends the waits, and lets requests finish.
	stopped context.Context
	stop    context.CancelFunc

	warned sync.Once
	// coming holds the identities of the namespaces that the plan creates, and the kinds whose definitions it changes.
	coming sync.Map
	// secrets is shared by all instances, since an apply does not read again what its plan has.
	secrets *sent
}

// ErrAmbiguous means that the settings name more than one cluster. Unlike one that is yet to be made, that stops a plan.
var ErrAmbiguous = errors.New("it is not clear which cluster is meant")

var errUnknownCluster = errors.New("the provider's configuration is not known yet")

// New makes the provider's package.
func New(o Options) provider.Package {
	object := objectBlock()
	schemas := &provider.StaticSchemas{
		Resources: map[addr.Mode]map[string]*schema.Resource{addr.Managed: {Type: {Block: object, Secrets: sensitivePaths}}},
		Has:       provider.Traits{FindsByName: true, FieldPrefix: "manifest."},
	}
	describeConfig(&schemas.Provider)
	secrets := &sent{}
	return provider.InProcess{Schema: schemas, Funcs: functions, New: func() provider.Provider {
		p := &instance{Options: o, block: object, secrets: secrets}
		p.stopped, p.stop = context.WithCancel(context.Background())
		return p
	}}
}

func functions() map[string]function.Function {
	return map[string]function.Function{"manifests": manifests.Function()}
}

func describeConfig(b *schema.Block) {
	b.Attributes = map[string]*schema.Attribute{"field_manager": {Type: cty.String, Optional: true}}
	exec := &schema.Block{Attributes: map[string]*schema.Attribute{}}
	b.Blocks = map[string]*schema.NestedBlock{kubeconfig.ExecBlock: {Block: exec, Nesting: schema.NestList, MaxItems: 1}}
	for name, ty := range kubeconfig.Args() {
		if name != kubeconfig.ExecBlock {
			b.Attributes[name] = &schema.Attribute{
				Type:      ty,
				Optional:  true,
				Sensitive: name == "token" || name == "password" || name == "client_key",
			}
			continue
		}
		for name, ty := range ty.ElementType().AttributeTypes() {
			exec.Attributes[name] = &schema.Attribute{Type: ty, Optional: true}
		}
	}
}

// Configure leaves the cluster alone until an object needs it, as it may be yet to be made.
func (p *instance) Configure(_ context.Context, config cty.Value) hcl.Diagnostics {
	p.connect = sync.OnceValues(func() (*cluster, error) {
		if !value.Known(config) {
			return nil, errUnknownCluster
		}
		args := settings.ArgsOf(config)
		load := p.Cluster
		if load == nil {
			load = func(context.Context) (*rest.Config, error) { return kubeconfig.Load(args.In(p.Env)) }
		}
		cfg, err := load(p.stopped)
		if err != nil {
			return nil, err
		}
		return newCluster(cfg, cmp.Or(args.String("field_manager"), defaultManager), p.secrets)
	})
	return nil
}

func (p *instance) Stop(context.Context) error { return p.Close() }

func (p *instance) Close() error {
	p.stop()
	return nil
}

func (p *instance) Upgrade(_ context.Context, stored provider.Stored) (provider.Snapshot, hcl.Diagnostics) {
	v, err := value.FromJSON(stored.JSON, p.block.ImpliedType())
	if err != nil {
		return provider.Snapshot{}, diag.Error(nil, "Invalid object in state",
			"The stored %s cannot be read: %s.", Type, value.ErrorText(err))
	}
	if _, named := identify(attribute(v, Manifest)); !named {
		return provider.Snapshot{}, diag.Error(nil, "Invalid object in state", "The stored %s does not name a Kubernetes object.", Type)
	}
	return provider.Snapshot{Value: v, Private: stored.Private}, nil
}

func (p *instance) none() provider.Snapshot {
	return provider.Snapshot{Value: cty.NullVal(p.block.ImpliedType())}
}

func failure(summary string, id identity, err error) hcl.Diagnostics {
	return diag.Error(nil, summary, "%s: %s.", id, err)
}
