package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mattn/go-shellwords"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/lang/config"
)

// prepare deals with what comes before the command, and adds the arguments that the environment has for it.
func (a *app) prepare(args []string) ([]string, error) {
	a.cwd = a.env.Dir
	if a.cwd == "" {
		return nil, fmt.Errorf("the current folder cannot be found: %w", syscall.ENOENT)
	}
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		name, value, _ := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		switch name {
		case "chdir":
			if value == "" {
				return nil, fmt.Errorf("-chdir takes its folder after an equals sign, as in -chdir=envs/prod")
			}
			if err := a.enter(value); err != nil {
				return nil, fmt.Errorf("-chdir cannot be followed: %w", err)
			}
			args = args[1:]
		case "v", "version":
			a.versionFlag = true
			return append([]string{"version"}, args[1:]...), nil
		case "install-autocomplete", "uninstall-autocomplete":
			return []string{name}, nil
		default:
			return args, nil
		}
	}
	return withEnvironment(a.env, args)
}

// enter makes a folder the working one. Links are followed first, so that ".." is the folder's real parent.
func (a *app) enter(folder string) error {
	dir, err := filepath.EvalSymlinks(a.env.Path(folder))
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(dir + string(filepath.Separator) + ".") // the dot makes it fail for a folder that is closed
	}
	if err == nil && !info.IsDir() {
		err = errors.New("not a directory")
	}
	if err != nil {
		return &fs.PathError{Op: "chdir", Path: folder, Err: cmp.Or(errors.Unwrap(err), err)}
	}
	// The log is open already, and the providers' lines must join it.
	if log := a.env.Get("TF_LOG_PATH"); log != "" {
		a.env = a.env.With("TF_LOG_PATH=" + a.env.Path(log))
	}
	a.env = a.env.In(folder)
	a.parser = config.NewParser(a.env)
	return nil
}

// groups are the commands whose next word is a subcommand.
var groups = []string{"state", "workspace", "providers", "metadata", "env"}

// withEnvironment puts TF_CLI_ARGS and TF_CLI_ARGS_command straight after the command, so that the command line wins.
func withEnvironment(env sys.Env, args []string) ([]string, error) {
	words := min(len(args), 1)
	if len(args) > 1 && slices.Contains(groups, args[0]) && !strings.HasPrefix(args[1], "-") {
		words = 2
	}
	if words == 0 {
		return args, nil
	}
	specific := "TF_CLI_ARGS_" + strings.ReplaceAll(strings.Join(args[:words], "_"), "-", "_")
	names := []string{"TF_CLI_ARGS", specific}
	if args[0] == "compare" { // which must make the plan that plan would
		names = slices.Insert(names, 1, "TF_CLI_ARGS_plan")
	}
	for _, name := range names {
		extra, err := shellwords.Parse(env.Get(name))
		if err != nil {
			return nil, fmt.Errorf("%s cannot be split into words: %w", name, err)
		}
		args = slices.Concat(args[:words], extra, args[words:])
	}
	return args, nil
}
