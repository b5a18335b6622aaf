package tester

import (
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/provider/mock"
)

// dropActions takes out of a plan the actions that made-up objects set off, since their provider may be real.
func (d *doubles) dropActions(p *plan.Plan) {
	planned := len(p.Invocations)
	p.Invocations = slices.DeleteFunc(p.Invocations, func(in *plan.Invocation) bool {
		if event := config.Event(in.Event); event == config.BeforeCreate || event == config.AfterCreate {
			_, madeUp := d.madeUp.Load(in.Trigger)
			return madeUp
		}
		record := p.Prior.Objects[addr.Object{Instance: in.Trigger, Deposed: in.Deposed}]
		return record != nil && mock.MadeUp(record.Private)
	})
	if len(p.Invocations) < planned {
		p.Schedule = nil
	}
}
