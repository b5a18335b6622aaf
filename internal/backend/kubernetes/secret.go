package kubernetes

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// partSize is the most that a Secret holds. A larger state goes on in further Secrets, as Terraform lays it out.
const partSize = 1 << 20

func (s *slot) part(ctx context.Context, i int) (*unstructured.Unstructured, error) {
	return s.fetch(ctx, s.cluster.secrets, "v1", "Secret", s.partName(i))
}

func (s *slot) partName(i int) string {
	if i == 0 {
		return s.name
	}
	return fmt.Sprintf("%s-part-%d", s.name, i)
}

func (s *slot) Read(ctx context.Context) ([]byte, error) {
	var packed []byte
	for i := 0; ; i++ {
		secret, err := s.part(ctx, i)
		if err != nil {
			return nil, err
		}
		text, _, _ := unstructured.NestedString(secret.Object, "data", "tfstate")
		if packed, err = base64.StdEncoding.AppendDecode(packed, []byte(text)); err != nil || len(packed) == 0 {
			return nil, err
		}
		if len(packed) < (i+1)*partSize {
			break
		}
	}
	if unpacker, err := gzip.NewReader(bytes.NewReader(packed)); err == nil {
		unpacker.Multistream(false) // a crash can leave parts of an older, longer state
		if data, err := io.ReadAll(unpacker); err == nil {
			return data, nil
		}
	}
	// Parts of two writes do not unpack. As they are, they read as a damaged state, which a journal can repair.
	return packed, nil
}

func (s *slot) Write(ctx context.Context, data []byte) error {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(data)
	if err = errors.Join(err, packer.Close()); err != nil {
		return err
	}
	parts := slices.Collect(slices.Chunk(packed.Bytes(), partSize))
	for i, part := range slices.Backward(parts) {
		secret, err := s.part(ctx, i)
		if err != nil {
			return err
		}
		annotate(secret, "encoding", "gzip")
		if err := unstructured.SetNestedField(secret.Object, base64.StdEncoding.EncodeToString(part), "data", "tfstate"); err != nil {
			return err
		}
		if err := save(ctx, s.cluster.secrets, secret); err != nil {
			return err
		}
	}
	return s.dropParts(ctx, len(parts))
}

// dropParts looks before it deletes, so that a state of one part needs no right to delete.
func (s *slot) dropParts(ctx context.Context, from int) error {
	for i := from; ; i++ {
		_, err := s.cluster.secrets.Get(ctx, s.partName(i), meta.GetOptions{})
		if absent(err) || i > 0 && apierrors.IsForbidden(err) {
			return nil
		}
		if err == nil {
			err = s.cluster.secrets.Delete(ctx, s.partName(i), meta.DeleteOptions{})
		}
		if err != nil {
			return err
		}
	}
}

// annotate removes the annotation if value is empty.
func annotate(object *unstructured.Unstructured, key, value string) {
	all := object.GetAnnotations()
	if all == nil {
		all = map[string]string{}
	}
	if all[key] = value; value == "" {
		delete(all, key)
	}
	object.SetAnnotations(all)
}
