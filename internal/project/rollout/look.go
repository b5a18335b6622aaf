package rollout

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/state"
)

// lookTime is all that the roots which have no plan may hold up those that have one.
const lookTime = 10 * time.Second

// unread is a root whose state a check has had to do without.
type unread struct {
	root  string
	cause error
}

// look reads the states of some roots side by side, and gives the roots for which that fails. See is called for the others.
func (r *Rollout) look(roots []*member, see func(i int, s *state.State)) []unread {
	return r.ask(roots, peeking(roots, see))
}

func peeking(roots []*member, see func(i int, s *state.State)) func(ctx context.Context, i int) error {
	return func(ctx context.Context, i int) error {
		s, err := roots[i].Peek(ctx)
		if err == nil {
			see(i, s)
		}
		return err
	}
}

// ask puts a question about each of some roots side by side, and gives the roots for which it fails or takes too long.
func (r *Rollout) ask(roots []*member, question func(ctx context.Context, i int) error) []unread {
	ctx, cancel := context.WithTimeout(r.ctx, lookTime)
	defer cancel()
	return r.askUntil(ctx, roots, question)
}

func (r *Rollout) askUntil(ctx context.Context, roots []*member, question func(ctx context.Context, i int) error) []unread {
	causes := make([]error, len(roots))
	var group spawn.ErrGroup
	group.SetLimit(int(r.atOnce()))
	for i := range roots {
		group.Go(func() error {
			causes[i] = question(ctx, i)
			if causes[i] != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				causes[i] = errors.New("no answer within " + lookTime.String())
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
	var failed []unread
	for i, cause := range causes {
		if cause != nil {
			failed = append(failed, unread{roots[i].Path, cause})
		}
	}
	return failed
}

// warnOfUnread does not refuse, since whoever picks one root often has no right to the others. The text has a %s for the list.
func warnOfUnread(roots []unread, text string) hcl.Diagnostics {
	if len(roots) == 0 {
		return nil
	}
	return diag.Warning(nil, "Some roots could not be checked", text, listUnread(roots))
}

func listUnread(roots []unread) string {
	var lines []string
	for _, u := range roots {
		lines = append(lines, u.root+": "+u.cause.Error())
	}
	return diag.List(lines)
}

func warnOfUnchecked(roots []unread) hcl.Diagnostics {
	return warnOfUnread(roots,
		"The plan makes new objects, and the states of these roots cannot be read:%s\n\nIf a block has come from one of them, "+
			"its object may exist already, and would be made twice. In that case, run `loam plan` in that root first.")
}
