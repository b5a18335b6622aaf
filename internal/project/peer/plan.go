package peer

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project/inputs"
)

// grace is how long an interrupted peer has to close its ephemeral resources.
const grace = 10 * time.Second

// Request is what a peer is to plan.
type Request struct {
	Options     plan.Options
	Parallelism int
	Variables   []inputs.Flag
	// Answers are what the user has typed for variables, by name.
	Answers map[string]string
}

// Plan gives the peer's plan as JSON, and how long its plan command took. If the peer fails, the error is a *Failure.
func (c *Copy) Plan(ctx context.Context, r Request) ([]byte, time.Duration, error) {
	for name, text := range r.Answers {
		c.env = c.env.With("TF_VAR_" + name + "=" + text)
	}
	saved := filepath.Join(c.top, "plan")
	began := time.Now()
	private := []string{"-input=false", "-lock=false", "-state=" + c.statePath(), "-out=" + saved}
	_, err := c.run(ctx, "plan", slices.Concat(private, r.shape(), r.variables()))
	took := time.Since(began)
	if err != nil {
		return nil, took, err
	}
	args := []string{"-json"}
	if c.program.showsWithVariables() {
		args = append(args, r.variables()...)
	}
	document, err := c.run(ctx, "show", append(args, saved))
	return document, took, err
}

func (r Request) shape() []string {
	var args []string
	if r.Options.Mode == plan.Destroy {
		args = append(args, "-destroy")
	}
	if r.Options.SkipRefresh {
		args = append(args, "-refresh=false")
	}
	if r.Parallelism > 0 {
		args = append(args, fmt.Sprintf("-parallelism=%d", r.Parallelism))
	}
	for _, target := range r.Options.Targets {
		args = append(args, "-target="+target.String())
	}
	for _, target := range r.Options.Excludes {
		args = append(args, "-exclude="+target.String())
	}
	for _, instance := range r.Options.Replace {
		args = append(args, "-replace="+instance.String())
	}
	return args
}

// variables are passed on as they were given, so that the peer reads them itself and no value is written to a file.
func (r Request) variables() []string {
	var args []string
	for _, flag := range r.Variables {
		if flag.File {
			args = append(args, "-var-file="+flag.Text)
		} else {
			args = append(args, "-var="+flag.Text)
		}
	}
	return args
}

func (c *Copy) run(ctx context.Context, command string, args []string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := c.env.Command(ctx, c.program.path, append([]string{"-chdir=" + c.root, command, "-no-color"}, args...)...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = grace

	c.mu.Lock()
	err := errClosed
	if !c.closed {
		err = cmd.Start()
		c.running = cmd.Process
	}
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	err = cmd.Wait()
	if err != nil {
		return nil, &Failure{what: fmt.Sprintf("%s %s: %v", c.program.Name, command, err), Output: stderr.String()}
	}
	return stdout.Bytes(), nil
}

// Failure is a command of a peer that did not succeed. Its Error has none of the peer's words.
type Failure struct {
	what string
	// Output is the peer's standard error, which may quote any secret in any form.
	Output string
}

func (f *Failure) Error() string { return f.what }

// Complaint is one error of a peer, without its detail and source text.
type Complaint struct {
	// Summary may come from a provider, and so hold a secret.
	Summary string
	// Place is a file and line, or empty.
	Place string
}

var place = regexp.MustCompile(`^  on (\S+\.(?:tf|tofu|tfvars)(?:\.json)?) line (\d+)`)

// Complaints lists the errors in the output.
func (f *Failure) Complaints() []Complaint {
	var list []Complaint
	for line := range strings.Lines(f.Output) {
		if summary, ok := strings.CutPrefix(line, "Error: "); ok {
			list = append(list, Complaint{Summary: strings.TrimSpace(summary)})
		}
		at := place.FindStringSubmatch(line)
		if at != nil && len(list) > 0 && list[len(list)-1].Place == "" {
			list[len(list)-1].Place = at[1] + ":" + at[2]
		}
	}
	return list
}
