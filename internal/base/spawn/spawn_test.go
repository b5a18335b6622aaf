package spawn

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
)

func stumble() { panic("stumbled") }

func TestAPanicReachesTheOwnerOnceAllHaveEnded(t *testing.T) {
	var ended atomic.Bool
	defer func() {
		p, ok := recover().(*Panic)
		if !ok || p.Problem != "stumbled" || !strings.Contains(string(p.Stack), "spawn.stumble") || !ended.Load() {
			t.Errorf("got %v, and the other work had ended: %t", p, ended.Load())
		}
	}()
	var outer Group
	outer.Go(func() {
		var inner ErrGroup
		inner.Go(func() error {
			stumble()
			return nil
		})
		_ = inner.Wait()
	})
	outer.Go(func() { ended.Store(true) })
	outer.Wait()
}

func TestTheFirstErrorCancelsTheRest(t *testing.T) {
	first := errors.New("first")
	g, ctx := WithContext(t.Context())
	g.Go(func() error {
		<-ctx.Done()
		return ctx.Err()
	})
	g.Go(func() error { return first })
	if err := g.Wait(); !errors.Is(err, first) {
		t.Errorf("got %v", err)
	}
}
