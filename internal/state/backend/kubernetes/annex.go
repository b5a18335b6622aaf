package kubernetes

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/state/backend"
)

const (
	journalLabel = "loam/journal"
	itemPrefix   = "loam-journal-"
)

// annex keeps a Secret for each item, without the labels by which the peers find states.
type annex struct {
	*slot
	// owner stands for the state's name, which can be too long for a label.
	owner string
}

func (s *slot) Annex() backend.Annex {
	return annex{s, fmt.Sprintf("%.10x", sha256.Sum256([]byte(s.name)))}
}

func (a annex) secret(item string) *object {
	return newObject("v1", "Secret", itemPrefix+item+"-"+a.owner)
}

// noRoom marks a refusal by a role, a quota or an admission policy. Credentials that have expired are "unauthorized".
func noRoom(err error) error {
	refused := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	if refused && !apierrors.IsUnexpectedServerError(err) {
		return fmt.Errorf("%w: %w", backend.ErrNoRoom, err)
	}
	return err
}

func (a annex) List(ctx context.Context) ([]string, error) {
	list, err := a.cluster.secretNames.List(ctx, meta.ListOptions{LabelSelector: journalLabel + "=" + a.owner})
	if err != nil {
		return nil, noRoom(err)
	}
	var names []string
	for _, secret := range list.Items {
		name, begins := strings.CutPrefix(secret.Name, itemPrefix)
		name, ends := strings.CutSuffix(name, "-"+a.owner)
		if begins && ends {
			names = append(names, name)
		}
	}
	return names, nil
}

func (a annex) Get(ctx context.Context, name string) (backend.Content, error) {
	secret := a.secret(name)
	err := secret.load(ctx, a.cluster.secrets)
	found := backend.Content{Version: secret.version(), Timing: secret.timing()}
	if err != nil || !secret.stored() {
		return found, noRoom(err)
	}
	text, _, _ := unstructured.NestedString(secret.Object, "data", "item")
	found.Data, err = base64.StdEncoding.DecodeString(text)
	return found, err
}

func (a annex) Put(ctx context.Context, name string, data []byte, over backend.Version) (backend.Version, error) {
	if over == backend.AnyVersion {
		return a.overwrite(ctx, name, data)
	}
	secret := a.secret(name)
	all := labels.Merge(a.cluster.labels, labels.Set{journalLabel: a.owner, "app.kubernetes.io/managed-by": "loam"})
	delete(all, "tfstate")
	secret.SetLabels(all)
	secret.annotate("loam/state", a.name)
	secret.Object["data"] = map[string]any{"item": base64.StdEncoding.EncodeToString(data)}
	if over != backend.Absent {
		secret.SetResourceVersion(string(over))
	}
	if err := secret.save(ctx, a.cluster.secrets); err != nil {
		return "", noRoom(changed(err))
	}
	return secret.version(), nil
}

func (a annex) overwrite(ctx context.Context, name string, data []byte) (backend.Version, error) {
	for {
		found, err := a.Get(ctx, name)
		if err != nil {
			return "", err
		}
		version, err := a.Put(ctx, name, data, found.Version)
		if !errors.Is(err, backend.ErrChanged) {
			return version, err
		}
	}
}

// Remove deletes one by one, since few roles have the verb deletecollection.
func (a annex) Remove(ctx context.Context, names ...string) error {
	all, ctx := spawn.WithContext(ctx)
	all.SetLimit(16)
	for _, name := range names {
		all.Go(func() error {
			err := a.cluster.secrets.Delete(ctx, a.secret(name).GetName(), meta.DeleteOptions{})
			if absent(err) {
				return nil
			}
			return noRoom(err)
		})
	}
	return all.Wait()
}
