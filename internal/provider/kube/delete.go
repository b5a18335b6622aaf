package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func (p *instance) delete(ctx context.Context, id identity) error {
	c, err := p.connect()
	if err != nil {
		return err
	}
	at, err := c.locateStored(ctx, id)
	if errors.Is(err, errNotServed) {
		return nil
	} else if err != nil {
		return err
	}
	claim := p.claim(at)
	defer claim.Unlock()
	if claim.applied {
		return nil
	}
	p.Watcher.drop(at)
	live, err := at.get(ctx)
	if live == nil {
		return err
	}
	err = at.resource.Delete(ctx, id.name, metav1.DeleteOptions{
		// Without a policy, a Job would leave its pods behind.
		PropagationPolicy: new(metav1.DeletePropagationBackground),
		Preconditions:     metav1.NewUIDPreconditions(string(live.GetUID())),
	})
	// A conflict means that a successor has the name, or that the object is on its way out.
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return err
	}
	return p.awaitGone(ctx, at, live.GetUID())
}

// awaitGone does not wait for a successor, such as a controller makes.
func (p *instance) awaitGone(ctx context.Context, at *endpoint, uid types.UID) error {
	waiting, cancel := context.WithTimeout(p.stopped, deleteTimeout)
	defer cancel()
	var finalizers []string
	err := poll(waiting, func() (bool, error) {
		live, err := at.get(ctx)
		if live != nil {
			finalizers = live.GetFinalizers()
		}
		return live == nil || live.GetUID() != uid, err
	})
	if err == nil || waiting.Err() == nil {
		return err
	}
	if len(finalizers) == 0 {
		return errors.New("it is still being deleted; run again to wait longer")
	}
	return fmt.Errorf("it is still being deleted, and waits for the finalizers %s; run again to wait longer", strings.Join(finalizers, ", "))
}
