package session

import (
	"crypto/sha256"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

// validateProvider has a provider check its block. It opens no instance.
func (s *Session) validateProvider(block *eval.ProviderBlock) provider.Provider {
	// A block that sets nothing may get its arguments from the caller of a module that is validated alone.
	if !block.Evaluable() || block.Empty() || s.Doubles != nil && s.Doubles.Mocks(block.Addr.ProviderConfig) {
		return nil
	}
	config, sch, ok := s.decodeProvider(block)
	if !ok || !slices.Contains(s.used(), block.Addr.Provider) {
		return nil
	}
	shared, err := s.Providers.Shared(s.Ctx, block.Addr.Provider)
	if s.Available(block.Scope, block.Addr.Provider, err) {
		s.Tell(block.Scope, block.Body, block.Range, s.door.ValidateProvider(shared, sch, config))
	}
	return nil
}

// openProvider evaluates a provider block, and opens an instance with it.
func (s *Session) openProvider(block *eval.ProviderBlock) provider.Provider {
	if !block.Evaluable() {
		return nil
	}
	if s.Doubles != nil && s.Doubles.Mocks(block.Addr.ProviderConfig) {
		shared, err := s.Providers.Shared(s.Ctx, block.Addr.Provider)
		s.Available(block.Scope, block.Addr.Provider, err)
		return shared
	}
	config, sch, ok := s.decodeProvider(block)
	known := ok && config.Known()
	switch {
	case !ok:
		return nil
	case !known && s.ev.Salvages():
		block.Abandon()
	case !known && s.ev.Defers():
		block.Defer("the configuration of " + block.Addr.String() + " is not known yet")
	}
	if block.Hold() != nil {
		return nil
	}
	if s.Windows != nil {
		settings := sha256.Sum256(value.AppendSimpleJSON(nil, value.UnknownAsNull(config.Value)))
		s.windows.Store(block.Addr, s.Windows.For(block.Addr.Provider.String()+string(settings[:])))
	}
	instance, diags := s.open(block.Scope, block.Addr, sch, config, block.Opens())
	if diags.HasErrors() && s.ev.Defers() && block.Upstream() {
		// The arguments can be known while what they name, such as a file, is yet to be made.
		block.Defer(block.Addr.String() + " cannot be configured until what it reads is applied")
		return nil
	}
	scope := block.Scope
	if s.ev.Salvages() {
		scope = block.Task().Blank() // the provider's own refusal is not a fault of the configuration to be passed over
	}
	if !s.Tell(scope, block.Body, block.Range, diags) {
		block.Abandon()
	}
	return instance
}

func (s *Session) decodeProvider(block *eval.ProviderBlock) (config resource.Config, _ *schema.Block, ok bool) {
	schemas, err := s.Schemas(block.Addr.Provider)
	if !s.Available(block.Scope, block.Addr.Provider, err) {
		return config, nil, false
	}
	ctx := block.Context()
	if s.Doubles != nil {
		if body, own, diags := s.Doubles.Settings(block.Addr); !block.Report(diags) {
			return config, nil, false
		} else if body != nil {
			block.Body = body
			ctx = own
		}
	}
	v, diags := schemas.Config().Decode(block.Body, ctx)
	if block.Range.Filename == "" {
		diags = diag.Map(diags, func(d *hcl.Diagnostic) {
			d.Subject, d.Detail = nil, d.Detail+" Write a provider block for "+block.Addr.Provider.String()+"."
		})
	}
	config.Value, config.Sensitive, config.Ephemeral = value.Unmark(v)
	return config, schemas.Config(), block.Report(diags)
}

func unavailable(p addr.Provider, err error) hcl.Diagnostics {
	return diag.Error(nil, "Provider is not available", "%s cannot be used: %s", p, err)
}

// Available reports the error, if there is one, of reaching a provider.
func (s *Session) Available(scope *eval.Scope, p addr.Provider, err error) bool {
	if err != nil {
		s.ev.Report(unavailable(p, err))
		scope.Abandon()
	}
	return err == nil
}

// Stored demands the provider instance that state names for an object which the configuration does not have.
func (s *Session) Stored(scope *eval.Scope, object addr.Object, at addr.ProviderInstance) eval.Served {
	if s.ev.Salvages() {
		return s.salvage(scope, at)
	}
	served, found := scope.StoredProvider(at)
	if !found {
		scope.Report(diag.Error(nil, "Provider configuration is gone",
			"%s was made with %s, which the configuration no longer has. Keep a provider's block, and its key, until "+
				"all that it manages is destroyed.", object, at))
	}
	return served
}

// salvage falls back on an empty configuration where the block is gone or cannot be evaluated.
func (s *Session) salvage(scope *eval.Scope, at addr.ProviderInstance) eval.Served {
	served, _ := scope.Aside().StoredProvider(at)
	if served.Provider != nil {
		return served
	}
	empty, _ := s.empties.LoadOrStore(at, sync.OnceValue(func() provider.Provider {
		s.mu.Lock()
		_, refused := s.configured[at]
		s.mu.Unlock()
		schemas, err := s.Schemas(at.Provider)
		blank := scope.Task().Blank()
		if refused || !s.Available(blank, at.Provider, err) {
			return nil
		}
		instance, diags := s.open(blank, at, schemas.Config(), resource.Config{Value: schemas.Config().Empty()}, 0)
		s.Tell(blank, nil, hcl.Range{}, diag.About(diags, at))
		return instance
	}))
	served.Provider = empty.(func() provider.Provider)()
	if served.Provider == nil {
		scope.Abandon()
	}
	return served
}

// Salvaged says which provider instances were configured from their blocks, and which with nothing.
// No work may be under way.
func (s *Session) Salvaged() hcl.Diagnostics {
	var lines []string
	for at := range s.configured {
		_, fellBack := s.empties.Load(at)
		switch block := s.Program.Tree.ProviderBlock(at.ProviderConfig); {
		case at.Provider == addr.BuiltinTerraform:
		case block == nil:
			lines = append(lines, "  "+at.String()+": empty, as it has no block")
		case fellBack:
			lines = append(lines, "  "+at.String()+": empty, as its block cannot be evaluated")
		default:
			lines = append(lines, "  "+at.String()+": from "+block.Range.Filename)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	slices.Sort(lines)
	return diag.Warning(nil, "Providers for a destroy from state",
		"These provider configurations are used:\n\n%s\n\nAn empty one takes its account and region from the environment: "+
			"make sure that they are the right ones.", strings.Join(lines, "\n"))
}

// TakesSettings reports whether a provider's block can say anything.
func (s *Session) TakesSettings(p addr.Provider) bool {
	schemas, err := s.Schemas(p)
	return err == nil && len(schemas.Config().Attributes)+len(schemas.Config().Blocks) > 0
}

// SettingsOf is what state is to record of a provider configuration.
func (s *Session) SettingsOf(at addr.ProviderConfig) state.Settings {
	if known, found := s.settings.Load(at); found {
		return known.(state.Settings)
	}
	var settings state.Settings
	switch block := s.Program.Tree.ProviderBlock(at); {
	case !s.TakesSettings(at.Provider):
	case block == nil || (&config.Provider{Body: block.Body}).IsProxy():
		settings = state.NoSettings
	default:
		settings = state.SomeSettings
	}
	s.settings.Store(at, settings)
	return settings
}
