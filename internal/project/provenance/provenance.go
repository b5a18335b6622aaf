// Package provenance finds out which commit a run is made from, and for whom.
package provenance

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/state/history"
)

// What CI systems call the commit, and the person who set the job off.
var (
	commitVariables = []string{
		"GITHUB_SHA", "CI_COMMIT_SHA", "BUILD_SOURCEVERSION", "CIRCLE_SHA1", "BUILDKITE_COMMIT", "BITBUCKET_COMMIT",
		"CODEBUILD_RESOLVED_SOURCE_VERSION", "TRAVIS_COMMIT", "DRONE_COMMIT_SHA", "SEMAPHORE_GIT_SHA", "CF_REVISION",
		"GIT_COMMIT", "BUILD_VCS_NUMBER", "HEAD_COMMIT",
	}
	actorVariables = []string{
		"GITHUB_TRIGGERING_ACTOR", "GITHUB_ACTOR", "GITLAB_USER_LOGIN", "BUILD_REQUESTEDFOR", "CIRCLE_USERNAME",
		"BUILDKITE_BUILD_CREATOR", "CF_BUILD_INITIATOR", "BUILD_USER_ID",
	}
	commitID = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)
)

const (
	// patience is how long a run waits for git, which can take long over a huge tree.
	patience     = 3 * time.Second
	longestActor = 200
)

// Trees asks git once for each repository, on behalf of the roots of one command. A nil one asks each time.
type Trees struct {
	mu    sync.Mutex
	found map[string]tree
}

// tree is a working tree. dirty is nil if that is not known.
type tree struct {
	commit string
	dirty  *bool
}

// Source describes a run in the folder of env. It never asks for a remote, whose address may hold a password.
func (t *Trees) Source(ctx context.Context, env sys.Env) history.Source {
	actor := env.Get(actorVariables...)
	source := history.Source{Actor: strings.ToValidUTF8(actor[:min(len(actor), longestActor)], "")}
	if top := RepositoryTop(env.Dir); top != "" {
		found := t.at(ctx, env.In(top))
		source.Commit = found.commit
		source.Dirty = found.dirty
	}
	for _, name := range commitVariables {
		if value := env.Get(name); source.Commit == "" && commitID.MatchString(value) {
			source.Commit = value
		}
	}
	return source
}

// RepositoryTop is the top of the git repository that holds a folder, or empty.
func RepositoryTop(folder string) string {
	for {
		if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil {
			return folder
		}
		if filepath.Dir(folder) == folder {
			return ""
		}
		folder = filepath.Dir(folder)
	}
}

func (t *Trees) at(ctx context.Context, top sys.Env) tree {
	if t == nil {
		return askGit(ctx, top)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	found, asked := t.found[top.Dir]
	if asked {
		return found
	}
	found = askGit(ctx, top)
	if t.found == nil {
		t.found = map[string]tree{}
	}
	if ctx.Err() == nil {
		t.found[top.Dir] = found
	}
	return found
}

func git(ctx context.Context, env sys.Env, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := env.Command(ctx, "git", append([]string{"--no-optional-locks", "-c", "core.fsmonitor=false"}, args...)...)
	cmd.WaitDelay = 100 * time.Millisecond
	out, err := cmd.Output()
	return string(out), err
}

func askGit(ctx context.Context, top sys.Env) (found tree) {
	status, err := git(ctx, top, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames",
		"--untracked-files=all", "--", ":(exclude,glob)**/.terraform/**")
	if err == nil {
		return parseStatus(status)
	}
	head, _ := git(ctx, top, "rev-parse", "HEAD") // with no answer, the CI's variables are left
	if head = strings.TrimSpace(head); commitID.MatchString(head) {
		found.commit = head
	}
	return found
}

// configuration matches the names of the files that a run reads without being told to.
var configuration = regexp.MustCompile(`(\.(tf|tofu|tfvars)(\.json)?|^loam\.hcl)$`)

// parseStatus counts a changed file as dirt unless it is a state, and an untracked one only if it is configuration:
// nearly every job has plan files and logs lying about.
func parseStatus(status string) (found tree) {
	dirty := false
	for line := range strings.SplitSeq(status, "\x00") {
		kind, rest, _ := strings.Cut(line, " ")
		switch kind {
		case "#":
			if commit, is := strings.CutPrefix(rest, "branch.oid "); is && commitID.MatchString(commit) {
				found.commit = commit
			}
		case "?":
			dirty = dirty || configuration.MatchString(path.Base(rest))
		case "1", "u":
			dirty = dirty || !strings.HasSuffix(strings.TrimSuffix(rest, ".backup"), ".tfstate")
		}
	}
	if found.commit != "" {
		found.dirty = &dirty
	}
	return found
}
