package tester

import (
	"slices"

	"github.com/loam-iac/loam/internal/engine/secret"
)

// passSecrets gives a result's plan the secrets that earlier runs have exposed, and keeps its own for later ones.
// They come by way of variables, so any object of a later run may hold them.
func (f *fileRun) passSecrets(r Result) {
	if r.Plan == nil {
		return
	}
	own := slices.Concat(r.Plan.Exposed, secret.InState(r.State))
	f.mu.Lock()
	defer f.mu.Unlock()
	for text := range f.exposed {
		r.Plan.Exposed = append(r.Plan.Exposed, secret.Text{Text: text, From: secret.Anywhere})
	}
	for _, t := range own {
		f.exposed[t.Text] = true
	}
}
