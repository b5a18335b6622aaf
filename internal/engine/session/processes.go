package session

import (
	"context"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/residence"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// open starts and configures a provider instance once there is room for its process.
func (s *Session) open(
	scope *eval.Scope, at addr.ProviderInstance, block *schema.Block, config resource.Config, depth int32,
) (provider.Provider, hcl.Diagnostics) {
	start := func() (residence.Process, hcl.Diagnostics) { return s.startProcess(at, block, config) }
	var process residence.Process
	var diags hcl.Diagnostics
	if at.Provider.IsBuiltin() {
		process, diags = start()
	} else {
		scope.Task().Idle(func() { process, diags = s.admit(at, start) })
	}
	s.mu.Lock()
	s.configured[at] = !diags.HasErrors()
	s.mu.Unlock()
	if diags.HasErrors() {
		return nil, diags
	}
	s.keepOpen(depth, func() hcl.Diagnostics {
		process.Stop()
		return nil
	})
	return process.Provider, diags
}

func (s *Session) admit(at addr.ProviderInstance, start residence.Start) (residence.Process, hcl.Diagnostics) {
	// An apply knows when an instance's last step is done. Other phases can only see it fall idle, and change nothing.
	options := residence.Options{Most: s.Parallelism, StopsIdle: !s.phase.changes}
	house, _ := s.houses.LoadOrStore(at.Provider, &residence.House{Options: options})
	resident, diags := house.(*residence.House).Admit(s.interrupt, start)
	if diags.HasErrors() {
		return residence.Process{}, diags
	}
	s.residents.Store(at, resident)
	return residence.Process{Provider: resident, Stop: func() { _ = resident.Close() }}, diags
}

func (s *Session) startProcess(at addr.ProviderInstance, block *schema.Block, config resource.Config) (residence.Process, hcl.Diagnostics) {
	instance, err := s.Providers.Open(s.Ctx, at.Provider)
	if err != nil {
		return residence.Process{}, unavailable(at.Provider, err)
	}
	// Whether stopping or closing works changes nothing: calls under way answer either way, and the process ends.
	forget := context.AfterFunc(s.interrupt, func() { s.stopCalls(instance) })
	process := residence.Process{Provider: instance, Stop: func() {
		forget()
		_ = instance.Close()
	}}
	diags := s.door.Configure(instance, block, config)
	if diags.HasErrors() {
		process.Stop()
	}
	return process, diags
}

// Retire stops the process of a provider instance whose work is done.
func (s *Session) Retire(at addr.ProviderInstance) {
	resident, found := s.residents.Load(at)
	if found {
		resident.(*residence.Resident).Retire()
	}
}
