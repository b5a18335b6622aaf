package s3

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/state/backend"
)

// annexFolder follows the state's key. It is two folders deep because, with an empty workspace_key_prefix, anything of the
// form FOLDER/KEY counts as a workspace.
const annexFolder = ".loam/journal/"

type annex struct {
	bucket *bucket
	prefix string
}

func (s *slot) Annex() backend.Annex { return annex{s.bucket, s.key + annexFolder} }

func (s *slot) Protection() string {
	in := s.bucket.upload
	return strings.Join([]string{string(in.ACL), string(in.ServerSideEncryption), aws.ToString(in.SSEKMSKeyId)}, " ")
}

// noRoom marks a refusal by policy or quota. Credentials that have expired are refused with other codes.
func noRoom(err error) error {
	if code := errorCode(err); code == accessDenied || code == "QuotaExceeded" {
		return fmt.Errorf("%w: %w", backend.ErrNoRoom, err)
	}
	return err
}

func (a annex) List(ctx context.Context) ([]string, error) {
	var names []string
	pages := s3.NewListObjectsV2Paginator(a.bucket.client, &s3.ListObjectsV2Input{Bucket: &a.bucket.name, Prefix: &a.prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, noRoom(err)
		}
		for _, object := range page.Contents {
			name, inside := strings.CutPrefix(aws.ToString(object.Key), a.prefix)
			if inside && name != "" && !strings.ContainsAny(name, "./") {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

func (a annex) Get(ctx context.Context, name string) (backend.Content, error) {
	found, err := a.bucket.get(ctx, a.prefix+name)
	return found, noRoom(err)
}

func (a annex) Put(ctx context.Context, name string, data []byte, over backend.Version) (backend.Version, error) {
	version, err := a.bucket.replace(ctx, object{a.prefix + name, data, a.bucket.stateTags}, over)
	return version, noRoom(err)
}

// Remove falls back on a request for each item, since not every store takes a batch, and those errors are the clearer.
func (a annex) Remove(ctx context.Context, names ...string) error {
	const mostInBatch = 1000
	for batch := range slices.Chunk(names, mostInBatch) {
		if len(batch) > 1 && a.removeBatch(ctx, batch) {
			continue
		}
		all, ctx := spawn.WithContext(ctx)
		all.SetLimit(16)
		for _, name := range batch {
			all.Go(func() error { return a.bucket.remove(ctx, a.prefix+name, backend.AnyVersion) })
		}
		if err := all.Wait(); err != nil {
			return noRoom(err)
		}
	}
	return nil
}

func (a annex) removeBatch(ctx context.Context, names []string) (removed bool) {
	batch := &types.Delete{Quiet: new(true)}
	for _, name := range names {
		batch.Objects = append(batch.Objects, types.ObjectIdentifier{Key: new(a.prefix + name)})
	}
	out, err := a.bucket.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &a.bucket.name, Delete: batch})
	return err == nil && len(out.Errors) == 0
}
