package project

import (
	"errors"
	"fmt"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// For fits the options of a run, which must have a State, to the plans that it is to make.
func (o Options) For(planning plan.Options) Options {
	access := *o.State
	access.Plans = true
	o.State = &access
	o.Salvage = planning.FromState
	o.Empty = planning.Mode != plan.Normal
	return o
}

// CheckOptions refuses choices that contradict each other.
func CheckOptions(o plan.Options) error {
	switch {
	case o.Mode == plan.RefreshOnly && (o.SkipRefresh || o.MinimalRefresh):
		return errors.New("-refresh-only reads every object, so it does not go with -refresh=false or -minimal-refresh")
	case o.Mode != plan.Normal && (len(o.Replace) > 0 || o.GenerateConfig):
		return errors.New("-replace and -generate-config-out do not go with a destroy or -refresh-only")
	case len(o.Targets) > 0 && len(o.Excludes) > 0:
		return errors.New("-target and -exclude cannot be used together")
	case len(o.Invoke) > 0 && (o.Mode == plan.Destroy || len(o.Excludes)+len(o.Replace) > 0):
		return errors.New("-invoke runs actions and nothing else, so it does not go with a destroy, -exclude or -replace")
	case o.FromState && o.Mode != plan.Destroy:
		return errors.New("-from-state is only for a destroy")
	}
	return nil
}

// Replaceable gives the instances that some addresses name, and refuses any that cannot be replaced.
func Replaceable(targets []addr.Target) (instances []addr.Instance, err error) {
	for _, t := range targets {
		instances = append(instances, t.Instance())
		if t.IsModule() || t.Mode != addr.Managed {
			err = fmt.Errorf("-replace takes an instance of a managed resource, and %s is not one", t)
		}
	}
	return instances, err
}
