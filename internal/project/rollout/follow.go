package rollout

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/provider/builtin"
	"github.com/loam-iac/loam/internal/state"
)

// follower is the session.Links of one root. It goes by the state that is really read, whatever the survey has found.
type follower struct {
	*planning
	reader *member
	*sources
	// met has the identities of the states that it has read.
	met map[string]bool
	// outside has the arguments of each link to a state that is no root's.
	outside map[addr.Instance]cty.Value
}

func newFollower(p *planning, reader *member, run *project.Run) *follower {
	return &follower{
		planning: p, reader: reader, sources: newSources(run.Providers), met: map[string]bool{}, outside: map[addr.Instance]cty.Value{},
	}
}

// sources opens the states that one root's data sources name.
type sources struct {
	providers *workdir.Providers

	mu sync.Mutex
	// identities has that of each source, so that a backend is opened once for it. One that cannot be opened has none.
	identities map[source]string
}

type source struct{ backendType, settings, workspace string }

func newSources(providers *workdir.Providers) *sources {
	return &sources{providers: providers, identities: map[source]string{}}
}

func (s *sources) remote(ctx context.Context, arguments cty.Value) (*workdir.Remote, error) {
	backendType, settings, workspace := builtin.RemoteStateSource(arguments)
	return s.providers.OpenRemote(ctx, backendType, settings, workspace)
}

// identityOf is empty for arguments that lead nowhere. The data source itself says what is wrong with them.
func (s *sources) identityOf(ctx context.Context, arguments cty.Value) string {
	if !builtin.Sound(arguments) {
		return ""
	}
	backendType, settings, workspace := builtin.RemoteStateSource(arguments)
	key := source{backendType, string(value.AppendSimpleJSON(nil, settings)), workspace}
	s.mu.Lock()
	defer s.mu.Unlock()
	identity, known := s.identities[key]
	if known {
		return identity
	}
	if remote, err := s.remote(ctx, arguments); err == nil {
		identity, _ = remote.Identity()
		remote.Close()
	}
	s.identities[key] = identity
	return identity
}

func (f *follower) Follow(ctx context.Context, at addr.Instance, arguments cty.Value) (*session.Foreseen, error) {
	identity := f.identityOf(ctx, arguments)
	feeder := f.owners[identity]
	f.mu.Lock()
	f.met[identity] = true
	if feeder == nil && identity != "" {
		f.outside[at] = arguments
	}
	f.mu.Unlock()
	if feeder == nil || f.Mode == plan.Destroy {
		return nil, nil
	}
	var forecast *plan.Forecast
	if f.waitsFor(f.reader, feeder) {
		forecast = feeder.result.forecast
	}
	awaitsFirstApply := f.loopsTo(f.reader, feeder) && feeder.picked && f.round == 1 && f.Converges()
	if (forecast == nil || forecast.Steady()) && !awaitsFirstApply {
		return nil, nil
	}
	// The stored outputs are read all the same: a root gets none that it has no right or key to read by itself.
	stored, err := f.stored(ctx, at, arguments)
	if err != nil {
		return nil, err
	}
	if awaitsFirstApply {
		if len(stored) > 0 || len(feeder.Tree.Outputs) == 0 && stored != nil {
			return nil, nil
		}
		forecast = &plan.Forecast{Undecided: slices.Sorted(maps.Keys(feeder.Tree.Outputs))}
	}
	v, _ := builtin.RemoteStateValue(arguments, forecast.Over(stored)) // the read at apply warns of what is deprecated
	return &session.Foreseen{Forecast: *forecast, Root: feeder.Path, Value: v}, nil
}

func (f *follower) stored(ctx context.Context, at addr.Instance, arguments cty.Value) (map[string]state.Output, error) {
	remote, err := f.remote(ctx, arguments)
	if err != nil {
		return nil, err
	}
	defer remote.Close()
	return remote.Outputs(ctx, at)
}

// former finds the states that the root read at its last apply. Its objects may still use what those have made.
func (s *sources) former(ctx context.Context, stored *state.State) map[string]bool {
	identities := map[string]bool{}
	for at, record := range stored.Objects {
		if !ref.IsRemoteState(at.Resource) {
			continue
		}
		if recorded, ok := recordedRead(record); ok {
			identities[s.identityOf(ctx, recorded)] = true
		}
	}
	return identities
}
