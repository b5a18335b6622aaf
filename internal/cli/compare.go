package cli

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/inputs"
	"github.com/loam-iac/loam/internal/project/peer"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/view/agreement"
	"github.com/loam-iac/loam/internal/view/jsonplan"
)

func compareCommand(a *app) *cli.Command {
	return a.command(&cli.Command{
		Name: "compare", Usage: "plan with loam and with terraform or tofu, and show where the plans differ",
		Flags: slices.Concat(a.variableFlags(), scopeFlags(), []cli.Flag{
			stringFlag("peer", "compare with `PROGRAM`, in place of the terraform or tofu on PATH"),
			boolFlag("destroy", "plan to delete every object"),
			onFlag("refresh", "read each object before planning"),
			listFlag("replace", "replace the instance at `ADDRESS`"),
			inputFlag(), parallelismFlag(), showSensitiveFlag(),
			&cli.DurationFlag{Name: "lock-timeout", Usage: "has no effect for any `DURATION`, since no lock is taken", Local: true},
			// These are here to be refused with a reason.
			&cli.BoolFlag{Name: "all", Hidden: true, Local: true},
			&cli.StringFlag{Name: "spec-file", Hidden: true, Local: true},
		}),
	}, runCompare)
}

// comparison is one run of compare.
type comparison struct {
	*app
	program peer.Program
	private *peer.Copy
	request peer.Request
	// hasEphemerals means that the peer has met secrets of which loam knows nothing.
	hasEphemerals bool
}

func runCompare(a *app) {
	switch {
	case a.cmd.IsSet("all"):
		a.misuse("compare does not support -all, as the peers plan one root at a time. Run it in each root.")
		return
	case a.cmd.IsSet("spec-file"):
		a.misuse("compare does not support -spec-file, as the peers cannot read a Spec.")
		return
	}
	o, ok := planOptions(a, plan.Normal)
	if !ok {
		return
	}
	private, err := peer.NewCopy(a.env)
	if a.fail("Private copy cannot be made", err) {
		return
	}
	defer func() { a.fail("Private copy cannot be removed", private.Close()) }()
	c := &comparison{app: a, private: private}
	c.request = peer.Request{Options: o, Parallelism: a.cmd.Int("parallelism"), Answers: map[string]string{}}
	c.onSecondInterrupt(func() {})
	c.compare()
}

// onSecondInterrupt has the copy removed, after some other last work, if the process is ended at once.
func (c *comparison) onSecondInterrupt(first func()) {
	abort := func() {
		first()
		_ = c.private.Close() // the process ends next, whatever comes of this
	}
	c.onAbort.Store(&abort)
}

func (c *comparison) compare() {
	ours, ourTime, ok := c.planWithLoam()
	if !ok {
		return
	}
	c.secrets.Add(ours.Secrets())
	document, theirTime, err := c.private.Plan(c.ctx, c.request)
	if err != nil {
		c.reportPeer(err)
		return
	}
	theirs, err := agreement.Read(document)
	if c.fail("The peer's plan cannot be read", err) {
		return
	}
	c.secrets.Add(theirs.Secrets())
	result := agreement.Compare(ours, theirs, c.viewOptions().Secrets)
	if result.Compared == 0 && c.request.Options.Partial() {
		c.refuse("Nothing was compared", "Neither plan has anything that -target or -exclude takes in. Check the addresses.")
		return
	}
	c.print(result.Text(
		agreement.Engine{Name: "loam", Version: version(), Took: ourTime},
		agreement.Engine{Name: c.program.Name, Version: c.program.Version.String(), Took: theirTime},
	))
	if c.status == statusOK && len(result.Differences) > 0 {
		c.status = statusChanges
	}
}

// planWithLoam also fills the copy, so that the peer starts from the same reading of the state.
func (c *comparison) planWithLoam() (_ agreement.Plan, took time.Duration, ok bool) {
	began := time.Now()
	dir, ok := c.openDir()
	if !ok {
		return agreement.Plan{}, 0, false
	}
	c.shareVariables(dir)
	options := c.runOptions(workdir.Access{}.ToPlan()).For(c.request.Options)
	options.Idle = true // providers must start in the copy
	run, diags := project.Open(c.ctx, dir, options)
	if !c.report(diags) {
		return agreement.Plan{}, 0, false
	}
	defer func() { ok = c.closeRun(run) && ok }()
	c.onSecondInterrupt(func() { _ = run.Providers.Close() })

	exists, err := run.State.WorkspaceExists(c.ctx)
	if c.fail("Workspaces cannot be listed", err) {
		return agreement.Plan{}, 0, false
	}
	if !exists {
		c.refuse("Workspace does not exist", "There is no workspace %q, so the plans would say nothing of your objects. "+
			"Check its name against `loam workspace list`.", dir.Workspace)
		return agreement.Plan{}, 0, false
	}
	opening := time.Since(began)
	if c.cmd.IsSet("peer") && c.cmd.String("peer") == "" {
		c.misuse("-peer is empty. Name a program, or leave the flag out to take the one on PATH.")
		return agreement.Plan{}, 0, false
	}
	c.program, err = peer.Find(c.ctx, c.env, run, c.cmd.String("peer"))
	if c.fail("No peer to compare with", err) {
		return agreement.Plan{}, 0, false
	}
	if c.fail("Private copy cannot be made", c.private.Host(run)) {
		return agreement.Plan{}, 0, false
	}
	began = time.Now()

	var p *plan.Plan
	diags = run.Check(c.ctx)
	if !diags.HasErrors() {
		made, more := run.Plan(c.ctx, c.request.Options)
		p = made
		diags = append(diags, more...)
	}
	took = opening + time.Since(began)
	if !c.report(diag.Tidy(diags)) {
		return agreement.Plan{}, 0, false
	}
	c.learnSecrets(run, p)

	var document bytes.Buffer
	if c.fail("Plan cannot be shown", jsonplan.Plan(&document, p, nil, config.TofuVersion)) {
		return agreement.Plan{}, 0, false
	}
	ours, err := agreement.Read(document.Bytes())
	ok = !c.fail("Plan cannot be shown", err) && !c.fail("Private copy cannot be made", c.private.Fill(run, p, c.program))
	return ours, took, ok
}

// shareVariables gives the peer what it would not find by itself: the files of loam.hcl, the flags, and what the user types.
func (c *comparison) shareVariables(dir *workdir.Dir) {
	for _, name := range dir.Declared.VarFiles {
		c.request.Variables = append(c.request.Variables, inputs.Flag{File: true, Text: name})
	}
	c.request.Variables = append(c.request.Variables, c.variables...)
	ask := dir.Inputs.Ask
	if ask == nil {
		return
	}
	dir.Inputs.Ask = func(v *config.Variable) (string, error) {
		answer, err := ask(v)
		if err == nil {
			c.request.Answers[v.Name] = answer
		}
		return answer, err
	}
}

// learnSecrets takes in those that a JSON plan does not mark.
func (c *comparison) learnSecrets(run *project.Run, p *plan.Plan) {
	c.secrets.Add(p.Exposed)
	for _, v := range run.Program.Tree.Variables {
		if v.Sensitive || v.Ephemeral {
			given, _ := run.Dir.Inputs.For(v)
			c.secrets.Add(secret.At(addr.Block{}, given.Value, []cty.Path{nil}))
			c.secrets.Add(secret.At(addr.Block{}, v.Default, []cty.Path{nil}))
		}
	}
	for module := range run.Program.Tree.All() {
		for resource := range module.Resources {
			c.hasEphemerals = c.hasEphemerals || resource.Mode == addr.Ephemeral
		}
	}
}

// reportPeer leaves out the details of the peer's errors, which quote source text and values in forms that cannot be masked.
func (c *comparison) reportPeer(err error) {
	const summary = "The peer has made no plan"
	failure, failed := errors.AsType[*peer.Failure](err)
	switch {
	case c.ctx.Err() != nil:
		c.refuse("Comparison was interrupted", "Nothing has been changed.")
	case !failed:
		c.fail(summary, err)
	case c.cmd.Bool("show-sensitive"):
		c.refuse(summary, "%s\n%s", failure, failure.Output)
	default:
		lines := []string{failure.Error()}
		for _, complaint := range failure.Complaints() {
			if c.hasEphemerals {
				complaint.Summary = "An error"
			}
			if complaint.Place != "" {
				complaint.Summary += " (" + complaint.Place + ")"
			}
			lines = append(lines, "  "+complaint.Summary)
		}
		c.refuse(summary, "%s\nThe rest of its output may hold secrets. To see it, add -show-sensitive.", strings.Join(lines, "\n"))
	}
}
