package provider

import (
	"context"
	"errors"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/spawn"
)

var errClosed = errors.New("the providers have been shut down")

// Pool starts providers on demand and ends them all on Close. It is safe for concurrent use.
type Pool struct {
	lookup func(addr.Provider) (Package, error)
	ctx    context.Context // Ends with the pool, and with it any start that is under way.
	cancel context.CancelFunc
	starts sync.WaitGroup

	mu      sync.Mutex
	entries map[addr.Provider]*entry
	running map[*instance]struct{}
}

var _ Source = (*Pool)(nil)

// entry is what the pool knows of one package. The pool's mutex guards spare.
type entry struct {
	pool      *Pool
	pkg       func() (Package, error)
	schemas   func() (Schemas, error)
	functions func() (map[string]function.Function, error)
	spare     *instance // The one that is lent out, even once adopted.
}

type instance struct {
	Provider
	entry     *entry
	ready     chan struct{} // Closed once Provider or err is set.
	err       error
	adopted   bool
	borrowers sync.WaitGroup
}

// NewPool makes a pool that calls lookup once for each provider.
func NewPool(lookup func(addr.Provider) (Package, error)) *Pool {
	ctx, cancel := context.WithCancel(context.Background())
	return &Pool{lookup: lookup, ctx: ctx, cancel: cancel, entries: map[addr.Provider]*entry{}, running: map[*instance]struct{}{}}
}

func (p *Pool) entry(a addr.Provider) *entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.entries[a]
	if e == nil {
		e = &entry{pool: p, pkg: sync.OnceValues(func() (Package, error) { return p.lookup(a) })}
		e.schemas, e.functions = askOnce(e, Package.Schemas), askOnce(e, Package.Functions)
		p.entries[a] = e
	}
	return e
}

func askOnce[T any](e *entry, ask func(Package, context.Context, Borrow) (T, error)) func() (T, error) {
	return sync.OnceValues(func() (answer T, err error) {
		pkg, err := e.pkg()
		if err != nil {
			return answer, err
		}
		return ask(pkg, e.pool.ctx, e.borrow)
	})
}

// start begins an instance in the background. The caller holds the pool's mutex.
func (e *entry) start() *instance {
	p := e.pool
	in := &instance{entry: e, ready: make(chan struct{})}
	if p.ctx.Err() != nil {
		in.err = errClosed
		close(in.ready)
		return in
	}
	p.starts.Go(func() {
		defer close(in.ready)
		defer func() {
			if problem := recover(); problem != nil {
				in.err = diag.Panic(problem, debug.Stack(), "the start of a provider")
			}
		}()
		var pkg Package
		pkg, in.err = e.pkg()
		if in.err != nil {
			return
		}
		in.Provider, in.err = pkg.Start(p.ctx)
		if in.err == nil {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.running[in] = struct{}{}
		}
	})
	return in
}

// ensureSpare needs the pool's mutex too.
func (e *entry) ensureSpare() *instance {
	if e.spare == nil || e.pool.ctx.Err() != nil {
		e.spare = e.start()
	}
	return e.spare
}

func (in *instance) wait(ctx context.Context) error {
	select {
	case <-in.ready:
		return in.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *entry) borrow(ctx context.Context) (Provider, func(), error) {
	e.pool.mu.Lock()
	in := e.ensureSpare()
	in.borrowers.Add(1)
	e.pool.mu.Unlock()
	if err := in.wait(ctx); err != nil {
		in.borrowers.Done()
		return nil, nil, err
	}
	return in.Provider, in.borrowers.Done, nil
}

// closeWait is how long the run is held up for an instance that is ending.
const closeWait = 200 * time.Millisecond

// Close ends the instance once those who borrowed it are done. One that is slow to end is left for the pool's Close to await.
func (in *instance) Close() error {
	p := in.entry.pool
	p.mu.Lock()
	if in.entry.spare == in {
		in.entry.spare = nil
	}
	p.mu.Unlock()
	in.borrowers.Wait()
	closed := make(chan error, 1)
	go func() {
		err := closeGuarded(in.Provider)
		p.mu.Lock()
		delete(p.running, in)
		p.mu.Unlock()
		closed <- err
	}()
	select {
	case err := <-closed:
		return err
	case <-time.After(closeWait):
		return nil
	}
}

func closeGuarded(p Provider) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = diag.Panic(problem, debug.Stack(), "the end of a provider")
		}
	}()
	return p.Close()
}

// Prestart starts one instance of each provider in the background. A failure is reported to whoever asks for it later.
func (p *Pool) Prestart(providers ...addr.Provider) {
	for _, a := range providers {
		e := p.entry(a)
		p.mu.Lock()
		e.ensureSpare()
		p.mu.Unlock()
	}
}

// Schemas implements Source. The answer is shared, so it is bounded by the pool's life and not by the caller's context.
func (p *Pool) Schemas(_ context.Context, a addr.Provider) (Schemas, error) {
	return p.entry(a).schemas()
}

// Functions implements Source. The caller must not change the map.
func (p *Pool) Functions(_ context.Context, a addr.Provider) (map[string]function.Function, error) {
	return p.entry(a).functions()
}

// Shared implements Source.
func (p *Pool) Shared(ctx context.Context, a addr.Provider) (Provider, error) {
	e := p.entry(a)
	_, release, err := e.borrow(ctx)
	if err != nil {
		return nil, err
	}
	release()
	return shared{entry: e}, nil
}

// Open implements Source. It adopts the instance that is lent out, if nobody has yet.
func (p *Pool) Open(ctx context.Context, a addr.Provider) (Provider, error) {
	e := p.entry(a)
	p.mu.Lock()
	in := e.ensureSpare()
	if in.adopted {
		in = e.start()
	}
	in.adopted = true
	p.mu.Unlock()
	if err := in.wait(ctx); err != nil {
		return nil, err
	}
	return in, nil
}

// Stop asks every running instance to end its calls soon.
func (p *Pool) Stop(ctx context.Context) error {
	return p.each(func(in Provider) error { return in.Stop(ctx) })
}

// Close ends every instance, those still starting too. It may be called more than once.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.starts.Wait()
	return p.each(Provider.Close)
}

func (p *Pool) each(do func(Provider) error) error {
	p.mu.Lock()
	all := slices.Collect(maps.Keys(p.running))
	p.mu.Unlock()
	errs := make([]error, len(all))
	var wg spawn.Group
	for i, in := range all {
		wg.Go(func() { errs[i] = do(in.Provider) })
	}
	wg.Wait()
	return errors.Join(errs...)
}
