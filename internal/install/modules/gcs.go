package modules

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/cloud/google"
)

// fetchGCS unpacks the object if it is an archive, and otherwise copies every object under the path. The address only names
// them: the request goes to Cloud Storage itself, so a module cannot have the token sent to a host of its choice.
func fetchGCS(ctx context.Context, env sys.Env, u url.URL, dir string) error {
	a := takeArchive(&u)
	rest, versioned := strings.CutPrefix(u.Path, "/storage/v1/")
	name, object, _ := strings.Cut(rest, "/")
	if !strings.HasSuffix(u.Host, ".googleapis.com") || !versioned || object == "" {
		return errors.New("an address in Google Cloud Storage has the form gcs::https://www.googleapis.com/storage/v1/BUCKET/PATH")
	}
	bucket, err := google.OpenBucket(google.Account{Env: env, AccessToken: env.Get("GOOGLE_OAUTH_ACCESS_TOKEN")}, "", name)
	if err != nil {
		return err
	}
	defer bucket.Close()
	generation := u.Fragment
	switch {
	case a.format != "":
		if err := saveFromGCS(ctx, bucket, object, generation, dir+".archive"); err != nil {
			return err
		}
		return a.unpack(dir+".archive", dir)
	case a.checksum != "":
		return errChecksumOfFolder
	case generation != "":
		return errors.New("a generation applies only to an archive")
	}
	return copyFromGCS(ctx, bucket, strings.TrimSuffix(object, "/")+"/", dir)
}

func copyFromGCS(ctx context.Context, bucket *google.Bucket, prefix, dir string) error {
	objects, err := bucket.List(ctx, prefix, true)
	if err != nil {
		return err
	}
	all, ctx := spawn.WithContext(ctx)
	all.SetLimit(google.Parallel)
	for _, object := range objects {
		if strings.HasSuffix(object, "/") {
			continue
		}
		all.Go(func() error {
			name := strings.TrimPrefix(object, prefix)
			if !filepath.IsLocal(name) {
				return fmt.Errorf("the object %q leads outside the package", name)
			}
			return saveFromGCS(ctx, bucket, object, "", filepath.Join(dir, name))
		})
	}
	if err := all.Wait(); err != nil {
		return err
	}
	if !isDir(dir) {
		return fmt.Errorf("the bucket holds nothing under %q", prefix)
	}
	return nil
}

func saveFromGCS(ctx context.Context, bucket *google.Bucket, object, generation, file string) error {
	data, _, err := bucket.Download(ctx, object, generation, google.Keys{})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o666)
}
