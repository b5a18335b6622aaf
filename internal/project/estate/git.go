package estate

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/project/provenance"
)

func git(ctx context.Context, env sys.Env, args ...string) ([]byte, error) {
	cmd := env.Command(ctx, "git", args...)
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s failed (%w): %s", args[0], err, bytes.TrimSpace(complaint.Bytes()))
	}
	return out, nil
}

// gitNames is for a command that lists names with -z.
func gitNames(ctx context.Context, env sys.Env, args ...string) ([]string, error) {
	out, err := git(ctx, env, args...)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err
}

// ignoredFolders fails where git cannot be asked, since an ignored copy of a root must not be applied.
func ignoredFolders(ctx context.Context, env sys.Env) (map[string]bool, error) {
	top := provenance.RepositoryTop(env.Dir)
	if top == "" {
		return nil, nil
	}
	names, err := gitNames(ctx, env.In(top), "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, fmt.Errorf("this is a git repository, and which folders it ignores cannot be told: %w", err)
	}
	ignored := map[string]bool{}
	for _, name := range names {
		if below, err := filepath.Rel(env.Dir, filepath.Join(top, name)); err == nil && below != "." && strings.HasSuffix(name, "/") {
			ignored[filepath.ToSlash(below)] = true
		}
	}
	return ignored, nil
}
