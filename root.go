package loam

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/hashicorp/hcl/v2"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view/jsonplan"
)

// Root is one folder of configuration with a state of its own. Each call reads the folder anew.
type Root struct{ h *handle }

// Open checks the options, and gives the root in a folder. It starts nothing and takes no lock. The caller closes the result.
func Open(ctx context.Context, folder string, o Options) (*Root, error) {
	h, err := newHandle(ctx, folder, o)
	if err != nil {
		return nil, err
	}
	return &Root{h}, nil
}

func (r *Root) handle() *handle {
	if r == nil {
		return nil
	}
	return r.h
}

// Close interrupts a call that is under way, which then makes no more callbacks, and waits until its state is stored and
// unlocked. After that no goroutine, process or open file of the root is left. A failure to store is that call's error,
// so Close gives nil. It may be called more than once, and from a callback.
func (r *Root) Close() error {
	r.handle().close()
	return nil
}

// Validate checks the configuration, whatever its variables and state. Test files are not checked.
func (r *Root) Validate(ctx context.Context) error {
	return r.handle().do(ctx, func(c *call) hcl.Diagnostics {
		dir, ok := c.openDir()
		if !ok {
			return nil
		}
		return diag.Tidy(project.Validate(c.ctx, dir, nil, nil))
	})
}

// Import records an object that exists, known to its provider by id, as the resource instance at an address of the configuration.
func (r *Root) Import(ctx context.Context, address, id string) error {
	return r.handle().do(ctx, func(c *call) hcl.Diagnostics {
		to, err := addr.ParseInstance(address)
		if !c.report("", append(diag.Failure("Invalid address", err), c.needKnown()...)) {
			return nil
		}
		c.openRun(c.runOptions("", c.access("import")), func(run *project.Run) hcl.Diagnostics { return run.Import(c.ctx, to, id) })
		return nil
	})
}

// State reads the state, with no lock, as `loam show -json` gives it. Its Values are nil while it holds nothing.
// Numbers are json.Number. Sensitive values are there in full, beside a record of which they are.
func (r *Root) State(ctx context.Context) (*tfjson.State, error) {
	shown := &tfjson.State{}
	shown.UseJSONNumber(true)
	err := r.withState(ctx, func(c *call, dir *workdir.Dir, s *state.State) error {
		text, err := describeState(c.ctx, dir, s)
		if err != nil {
			return err
		}
		return json.Unmarshal(text, shown)
	})
	return unlessFailed(shown, err)
}

// Outputs reads the root module's outputs from the state, with no lock and no provider.
func (r *Root) Outputs(ctx context.Context) (map[string]Output, error) {
	var outputs map[string]Output
	err := r.withState(ctx, func(c *call, _ *workdir.Dir, s *state.State) error {
		outputs = outputsOf(s.Outputs, c.secrets)
		return nil
	})
	return unlessFailed(outputs, err)
}

func (r *Root) withState(ctx context.Context, use func(*call, *workdir.Dir, *state.State) error) error {
	return r.handle().do(ctx, func(c *call) hcl.Diagnostics {
		dir, ok := c.openDir()
		if !ok {
			return nil
		}
		settings, diags := dir.Parser.Settings(".")
		if !c.report("", diags) {
			return nil
		}
		s, diags := project.ReadState(c.ctx, dir, settings)
		if !c.report("", diags) {
			return nil
		}
		c.secrets.Add(secret.InState(s))
		return diag.Failure("State cannot be shown", use(c, dir, s))
	})
}

// Schemas describes the providers that the configuration and the state need, as `loam providers schema -json` does.
func (r *Root) Schemas(ctx context.Context) (*tfjson.ProviderSchemas, error) {
	schemas := &tfjson.ProviderSchemas{}
	err := r.handle().do(ctx, func(c *call) hcl.Diagnostics {
		c.openRun(project.Options{State: &workdir.Access{}, Empty: true, Idle: true}, func(run *project.Run) hcl.Diagnostics {
			all, err := run.Described(c.ctx)
			if err != nil {
				return diag.Failure("Provider is not available", err)
			}
			var text bytes.Buffer
			err = jsonplan.Schemas(&text, all)
			if err == nil {
				err = json.Unmarshal(text.Bytes(), schemas)
			}
			return diag.Failure("Schemas cannot be shown", err)
		})
		return nil
	})
	return unlessFailed(schemas, err)
}

// unlessFailed keeps a result from the caller of a call that has failed.
func unlessFailed[T any](result T, err error) (T, error) {
	if err != nil {
		var none T
		return none, err
	}
	return result, nil
}
