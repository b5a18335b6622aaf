package tester

import (
	"slices"

	"github.com/loam-iac/loam/internal/engine/secret"
)

// inheritance is the secrets that the runs so far have exposed. They come by way of variables, so any object of a later run may hold them.
func (f *fileRun) inheritance() []secret.Text {
	f.mu.Lock()
	defer f.mu.Unlock()
	var texts []secret.Text
	for text := range f.exposed {
		texts = append(texts, secret.Text{Text: text, From: secret.Anywhere})
	}
	return texts
}

// passSecrets gives a result's plan the secrets that earlier runs have exposed, and keeps its own for later ones.
func (f *fileRun) passSecrets(r Result) {
	if r.Plan == nil {
		return
	}
	own := slices.Concat(r.Plan.Exposed, secret.InState(r.State))
	r.Plan.Exposed = append(r.Plan.Exposed, f.inheritance()...)
	f.expose(own)
}

func (f *fileRun) expose(texts []secret.Text) {
	f.Input.Observer.Secrets.Add(texts)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, t := range texts {
		f.exposed[t.Text] = true
	}
}
