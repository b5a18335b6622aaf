package rounds_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first case of TestModelCloud")
	cases     = flag.Uint64("cases", 600, "the number of cases of TestModelCloud")
)

// refusals are the errors with which loam may rightly decline a random edit.
var refusals = []string{
	"Imported object would be deleted",
	"Another object is in the way", "Nothing to import",
}

// TestModelCloud takes random configurations through edits, failures and kills, and judges loam by what the cloud then holds.
func TestModelCloud(t *testing.T) {
	outcomes := map[string]int{}
	for seed, failures := *firstSeed, 0; seed < *firstSeed+*cases && failures < 5; seed++ {
		l := &life{
			T:        t,
			rand:     rand.New(rand.NewPCG(seed, 0)),
			cloud:    &cloud{things: map[location]thing{}},
			state:    state.New(),
			outcomes: outcomes,
		}
		if problem := l.live(); problem != nil {
			t.Errorf("seed %d: %v\n%s", seed, problem, strings.Join(l.log, "\n"))
			failures++
		}
	}
	t.Log(outcomes)
	// A loam that refused everything would keep every rule.
	if *cases >= 100 && outcomes["applied"] < 3*int(*cases)/2 {
		t.Errorf("too few commands succeed: %v", outcomes)
	}
}

// life is one case.
type life struct {
	*testing.T
	rand     *rand.Rand
	design   design
	cloud    *cloud
	state    *state.State
	log      []string
	outcomes map[string]int
}

func (l *life) live() error {
	l.design.restless = l.rand.IntN(5) == 0
	for range 2 {
		l.design.edit(l.rand, l.cloud)
	}
	for i := range 3 {
		before := l.design.clone()
		for range i + 1 {
			l.design.edit(l.rand, l.cloud)
		}
		l.design.gate += l.rand.IntN(2)
		outcome, err := l.apply(i == 1 && l.rand.IntN(2) == 0)
		l.outcomes[outcome]++
		if err != nil {
			return err
		}
		switch outcome {
		case "refused":
			before.labels = l.design.labels
			l.design = before
		case "applied":
			l.design.moved = ""
		}
		for j := range l.design.blocks {
			l.design.blocks[j].imports = l.design.blocks[j].imports && outcome != "applied"
		}
	}
	return nil
}

func (l *life) apply(troubled bool) (outcome string, _ error) {
	cloudBefore := l.cloud.clone()
	stateBefore := l.state
	c := newCommand(l.T, l.design.text(false), l.cloud, l.state)
	c.parallelism = 1 + l.rand.IntN(4)
	if troubled {
		l.cloud.trouble = l.trouble(c)
	}
	c.replace = l.design.replacement(l.rand)
	succeeded := c.run(plan.Options{AllowDeferral: true, Replace: c.replace})
	l.state = c.state
	l.log = slices.Concat(l.log, []string{"=====", strings.TrimPrefix(l.design.text(false), preamble)}, c.log,
		[]string{fmt.Sprint(c.diags.Errs())})
	switch {
	case l.cloud.faults != nil:
		return "", errors.New(l.cloud.faults[0])
	case c.killed:
		return "killed", l.checkNothingIsLost(cloudBefore, stateBefore, len(c.creating))
	case !succeeded:
		outcome, err := l.judgeFailure(c, stateBefore)
		return outcome, errors.Join(err, l.checkNothingIsLost(cloudBefore, stateBefore, 0))
	}
	err := errors.Join(l.checkCloud(cloudBefore, stateBefore), l.checkOneRound(c, cloudBefore, stateBefore))
	return "applied", errors.Join(err, l.checkSettled(c))
}

// trouble fails one call, or kills the run at one, before or after the cloud has acted.
func (l *life) trouble(c *command) func(done bool) bool {
	countdown := l.rand.IntN(10)
	kills := l.rand.IntN(2) == 0
	dead := false
	return func(done bool) bool {
		countdown--
		if countdown == -1 && kills {
			dead = true
			c.kill()
		}
		return countdown == -1 && !kills || dead && !done
	}
}

func (l *life) judgeFailure(c *command, before *state.State) (outcome string, _ error) {
	createsFirst := slices.ContainsFunc(l.design.blocks, func(b block) bool { return b.createFirst })
	for _, record := range before.Objects {
		createsFirst = createsFirst || record.CreateBeforeDestroy
	}
	for _, d := range diag.Errors(c.diags) {
		switch {
		case slices.Contains(refusals, d.Summary):
			outcome = "refused"
			l.outcomes[d.Summary]++
		case d.Summary == injected, d.Summary == nameTaken && createsFirst:
			outcome = "failed"
		default:
			return "", fmt.Errorf("an error that nothing called for: %w", d)
		}
	}
	return outcome, nil
}

type recorded struct{ Account, Name, Serial, Size, Value, Uses string }

func (l *life) records(s *state.State) map[location][]recorded {
	all := map[location][]recorded{}
	for a, o := range s.Objects {
		var r recorded
		if err := json.Unmarshal(o.Attrs, &r); err != nil {
			l.Fatal(err)
		}
		at := location{r.Account, a.Type, r.Name}
		all[at] = append(all[at], r)
	}
	return all
}

// foreign is the set of objects that were not loam's before a command.
func (l *life) foreign(c *cloud, s *state.State) map[location]bool {
	foreign := map[location]bool{}
	records := l.records(s)
	for at := range c.things {
		foreign[at] = records[at] == nil
	}
	return foreign
}

// checkNothingIsLost allows one untracked object for each create in doubt. It then deletes those, as a user who is told would.
func (l *life) checkNothingIsLost(cloudBefore *cloud, stateBefore *state.State, inDoubt int) error {
	foreign := l.foreign(cloudBefore, stateBefore)
	records := l.records(l.state)
	for at, t := range l.cloud.things {
		tracked := slices.ContainsFunc(records[at], func(r recorded) bool { return r.Serial == t.serial })
		if tracked || foreign[at] && t.serial == cloudBefore.things[at].serial {
			continue
		}
		inDoubt--
		if inDoubt < 0 {
			return fmt.Errorf("%v exists, and neither state nor an intent tells of it", at)
		}
		delete(l.cloud.things, at)
	}
	return nil
}

// checkCloud holds cloud, state and configuration to each other.
func (l *life) checkCloud(cloudBefore *cloud, stateBefore *state.State) error {
	records := l.records(l.state)
	foreign := l.foreign(cloudBefore, stateBefore)
	declared := append(l.design.locations(), gate)
	for _, at := range declared {
		t, exists := l.cloud.things[at]
		if want := []recorded{{at.account, at.name, t.serial, t.size, t.value, t.uses}}; !exists || !slices.Equal(records[at], want) {
			return fmt.Errorf("%v is %v in state, and %v in the cloud (exists: %t)", at, records[at], t, exists)
		}
	}
	if len(records) != len(declared) {
		return fmt.Errorf("state has %v, and the configuration %v", records, declared)
	}
	for at := range l.cloud.things {
		if records[at] == nil && !foreign[at] {
			return fmt.Errorf("%v is forgotten, and lives on", at)
		}
	}
	return nil
}

func (l *life) checkSettled(c *command) error {
	if slices.ContainsFunc(l.design.blocks, func(b block) bool { return b.restless != "" }) {
		return nil
	}
	if p, ok := c.Plan(nil, plan.Options{}); !ok || p.HasChanges() {
		return fmt.Errorf("the next plan is not empty: %v %v", c.log, c.diags)
	}
	return nil
}

// checkOneRound holds a command in rounds to the same command with all keys known.
func (l *life) checkOneRound(c *command, other *cloud, before *state.State) error {
	if len(l.cloud.passwords) > 1 {
		return errors.New("one ephemeral password has become several")
	}
	shared := map[string]bool{}
	for at, t := range l.cloud.things {
		if strings.HasPrefix(t.size, "shared") && l.cloud.creates[at] > 0 {
			shared[t.size] = true
		}
	}
	if len(shared) > 1 {
		return errors.New("one local value has become several")
	}
	if c.warns("Nothing to replace") {
		return fmt.Errorf("-replace=%s is said to have no effect", c.replace)
	}
	// A name that is unknown in one round forces a replacement, which a later round can spare.
	if c.rounds == 1 || slices.ContainsFunc(l.design.blocks, func(b block) bool { return b.namedLate }) {
		return nil
	}
	other = other.clone()
	once := newCommand(l.T, l.design.text(true), other, before)
	if !once.run(plan.Options{Replace: c.replace}) {
		return nil
	}
	l.outcomes["compared with one round"]++
	if !maps.Equal(l.cloud.creates, other.creates) {
		return fmt.Errorf("the rounds create %v, and one round %v: %v", l.cloud.creates, other.creates, once.log)
	}
	for pair := range l.cloud.orphaned {
		if !other.orphaned[pair] && !c.warns(orderGivenUp) && !once.warns(orderGivenUp) {
			return fmt.Errorf("the rounds delete %v while %v uses it, and one round does not: %v", pair[1], pair[0], once.log)
		}
	}
	return nil
}

const orderGivenUp = "Some recorded order is not kept"
