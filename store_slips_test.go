package loam_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/loam-iac/loam"
)

const oneObject = `resource "terraform_data" "a" {}`

var noRetries = []string{"LOAM_RETRY_FOR=0s"}

func TestAStoreThatEndsItsGoroutineFailsTheCall(t *testing.T) {
	for _, method := range []string{"Read", "Write", "Lock", "Unlock"} {
		var armed atomic.Bool
		store := &faultyStore{memoryStore: memoryStore{name: "s"}, fault: func(called string) error {
			if called == method && armed.Swap(false) {
				runtime.Goexit()
			}
			return nil
		}}
		root := open(t, folderWith(t, oneObject), loam.Options{Store: store})
		plan := planOf(t, root)
		armed.Store(true)
		refused(t, cause[*loam.PanicError](t, got(root.Apply(t.Context(), plan)).err), "Goexit")
		converge(t, root)
		equal(t, store.holder, nil)
	}
}

// forgetfulStore reports success for writes that it does not commit.
type forgetfulStore struct {
	memoryStore
	forgets atomic.Bool
}

func (s *forgetfulStore) Write(ctx context.Context, state []byte) error {
	if s.forgets.Load() {
		return nil
	}
	return s.memoryStore.Write(ctx, state)
}

func TestAWriteThatWasNotKeptLosesNothing(t *testing.T) {
	const encrypted = `terraform {
	  encryption {
	    key_provider "pbkdf2" "k" {
	      passphrase = "correct horse battery"
	      iterations = 200000
	    }
	    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
	    state { method = method.aes_gcm.m }
	  }
	}`
	for _, settings := range []string{"", encrypted} {
		store := &forgetfulStore{memoryStore: memoryStore{name: "s"}}
		folder := folderWith(t, settings)
		options := loam.Options{Store: store, Env: noRetries}
		for _, name := range []string{"first", "second"} {
			write(t, folder, name+".tf", `resource "terraform_data" "`+name+`" {}`)
			root := open(t, folder, options)
			plan := planOf(t, root)
			store.forgets.Store(true)
			refused(t, got(root.Apply(t.Context(), plan)).err, "still gives the state from before")
			store.forgets.Store(false)
			equal(t, changes(t, planOf(t, open(t, folder, options))), "")
		}
	}
}

func TestAStoreThatGoesBackIsRefused(t *testing.T) {
	store := &memoryStore{name: "s"}
	folder := folderWith(t, oneObject)
	root := open(t, folder, loam.Options{Store: store})
	converge(t, root)
	older := store.state
	write(t, folder, "b.tf", `resource "terraform_data" "b" {}`)
	converge(t, root)
	for _, store.state = range [][]byte{nil, older} {
		refused(t, got(root.Plan(t.Context(), loam.PlanOptions{})).err, "older state")
	}
	root = open(t, folder, loam.Options{Store: store})
	equal(t, changes(t, planOf(t, root)), "terraform_data.b[create]")

	store.state = []byte{}
	refused(t, got(open(t, folder, loam.Options{Store: store}).Plan(t.Context(), loam.PlanOptions{})).err, "it is empty")
}

func TestAStoreAndALocalStateDoNotHideEachOther(t *testing.T) {
	folder := folderWith(t, oneObject)
	local := open(t, folder, loam.Options{})
	stored := open(t, folder, loam.Options{Store: &memoryStore{name: "s"}})
	converge(t, local)
	refused(t, got(stored.Plan(t.Context(), loam.PlanOptions{})).err, "has a state in terraform.tfstate")
	got(local.Apply(t.Context(), got(local.Plan(t.Context(), loam.PlanOptions{Destroy: true})).must(t))).must(t)

	converge(t, stored)
	refused(t, got(local.Plan(t.Context(), loam.PlanOptions{})).err, "does not have that store")
	must(t, os.Remove(filepath.Join(folder, ".terraform", "loam-store")))
	equal(t, planOf(t, local).HasChanges(), true)
}

func TestADestroyNeedsAConfiguration(t *testing.T) {
	options := loam.Options{Store: &memoryStore{name: "s"}}
	converge(t, open(t, folderWith(t, oneObject), options))
	destroy := loam.PlanOptions{Destroy: true}
	refused(t, got(open(t, t.TempDir(), options).Plan(t.Context(), destroy)).err, "No configuration files")
	equal(t, changes(t, got(open(t, folderWith(t, ""), options).Plan(t.Context(), destroy)).must(t)), "terraform_data.a[delete]")
}

func TestAnOutageLeavesEachStoreItsCopyAndAdviceThatFits(t *testing.T) {
	folder := folderWith(t, oneObject)
	for _, name := range []string{"first", "second"} {
		var down atomic.Bool
		store := &faultyStore{memoryStore: memoryStore{name: name}, fault: func(string) error {
			if down.Load() {
				return errors.New("down")
			}
			return nil
		}}
		root := open(t, folder, loam.Options{Store: store, Env: noRetries, OnEvent: func(loam.Event) { down.Store(true) }})
		err := got(root.Apply(t.Context(), planOf(t, root))).err
		refused(t, err, "have the program plan again")
		equal(t, strings.Contains(err.Error(), "`loam "), false)
	}
	equal(t, len(got(filepath.Glob(filepath.Join(folder, "errored*.tfstate"))).must(t)), 2)
}

func TestANilLockedErrorIsNamed(t *testing.T) {
	store := &faultyStore{memoryStore: memoryStore{name: "s"}, fault: func(method string) error {
		if method == "Lock" {
			return (*loam.LockedError)(nil)
		}
		return nil
	}}
	root := open(t, folderWith(t, oneObject), loam.Options{Store: store})
	refused(t, got(root.Plan(t.Context(), loam.PlanOptions{})).err, "nil *LockedError")
	equal(t, store.holder, nil)
}
