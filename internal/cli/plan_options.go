package cli

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/bom"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project"
)

func scopeFlags() []cli.Flag {
	return []cli.Flag{
		listFlag("target", "take in only `ADDRESS` and what it needs"),
		listFlag("target-file", "read targets from `FILE`, one on each line"),
		listFlag("exclude", "leave out `ADDRESS` and what needs it"),
		listFlag("exclude-file", "read exclusions from `FILE`, one on each line"),
		&cli.StringFlag{
			Name:  "ordering",
			Value: "instance",
			Usage: "order by `GRAIN`: instance, or block as Terraform and OpenTofu do",
			Local: true,
		},
	}
}

// planFlags shape a plan.
func planFlags() []cli.Flag {
	return append(slices.Concat(scopeFlags(), specFlags()),
		boolFlag("destroy", "plan to delete every object"),
		boolFlag("from-state", "destroy what state holds, even if the configuration is gone or broken"),
		boolFlag("refresh-only", "only bring state in line with what exists"),
		onFlag("refresh", "read each object before planning"),
		boolFlag("minimal-refresh", "read only the objects that would change"),
		listFlag("replace", "replace the instance at `ADDRESS`"),
		listFlag("invoke", "run the action at `ADDRESS`, and nothing else"),
		boolFlag("allow-deferral", "leave what cannot be planned yet for a later round"),
	)
}

// planOptions reads the flags that shape a plan.
func planOptions(a *app, mode plan.Mode) (plan.Options, bool) {
	c := a.cmd
	o := plan.Options{
		Mode: mode, SkipRefresh: c.IsSet("refresh") && !c.Bool("refresh"), MinimalRefresh: c.Bool("minimal-refresh"),
		BlockOrdering: c.String("ordering") == "block", AllowDeferral: c.Bool("allow-deferral"), FromState: c.Bool("from-state"),
		GenerateConfig: c.String("generate-config-out") != "", IgnoreFields: ignoredFields(c),
	}
	if c.Bool("destroy") {
		o.Mode = plan.Destroy
	} else if c.Bool("refresh-only") && mode == plan.Normal {
		o.Mode = plan.RefreshOnly
	}
	var problems [6]error
	var replace []addr.Target
	o.Targets, problems[0] = addresses(a, "target")
	o.Excludes, problems[1] = addresses(a, "exclude")
	o.Invoke, problems[2] = addresses(a, "invoke")
	replace, problems[3] = addresses(a, "replace")
	o.Replace, problems[4] = project.Replaceable(replace)
	problems[5] = conflict(a, o)
	return o, !a.fail("Invalid command line", errors.Join(problems[:]...))
}

func conflict(a *app, o plan.Options) error {
	c := a.cmd
	switch ordering := c.String("ordering"); {
	case ordering != "instance" && ordering != "block":
		return fmt.Errorf("-ordering is instance or block, not %q", ordering)
	case o.Mode == plan.Destroy && c.Bool("refresh-only"):
		return errors.New("a destroy cannot be -refresh-only")
	case c.IsSet("generate-moved-out") && (!o.Converges() || o.Partial() || c.String("out") != "" || o.GenerateConfig):
		return errors.New("-generate-moved-out needs a whole, ordinary plan, and does not go with -out or -generate-config-out")
	case c.IsSet("generate-moved-out") &&
		(c.String("generate-moved-out") == "" || strings.HasSuffix(c.String("generate-moved-out"), ".json")):
		return errors.New("-generate-moved-out takes the name of a file for HCL, such as moved.tf")
	case c.IsSet("o") && c.Bool("json"):
		return errors.New("-o json and -json are two formats; choose one")
	}
	return project.CheckOptions(o)
}

// addresses reads a flag and its -file form.
func addresses(a *app, flag string) ([]addr.Target, error) {
	var targets []addr.Target
	for _, text := range a.cmd.StringSlice(flag) {
		t, err := parseTarget(a.cmd, text)
		if err != nil {
			return nil, fmt.Errorf("-%s=%s is not an address: %w", flag, text, err)
		}
		targets = append(targets, t)
	}
	for _, name := range a.cmd.StringSlice(flag + "-file") {
		data, err := a.env.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("-%s-file cannot be read: %w", flag, err)
		}
		if bom.IsUTF16(data) || bytes.IndexByte(data, 0) >= 0 {
			return nil, fmt.Errorf("%s is saved as UTF-16, as Windows PowerShell writes by default. Save it as UTF-8", name)
		}
		if bom.NotUTF8(data) >= 0 {
			return nil, fmt.Errorf("%s is saved in another encoding, such as Latin-1. Save it as UTF-8", name)
		}
		before := len(targets)
		for i, line := range strings.Split(string(bom.Trim(data)), "\n") {
			line = strings.TrimSpace(line)
			if line == "" || line[0] == '#' {
				continue
			}
			t, err := parseTarget(a.cmd, line)
			if err != nil {
				return nil, fmt.Errorf("%s:%d is not an address: %w", name, i+1, err)
			}
			targets = append(targets, t)
		}
		// A script that finds nothing to target, or to spare, must not get a plan of everything.
		if len(targets) == before {
			return nil, fmt.Errorf("%s names nothing to %s; to plan everything, leave -%[2]s-file out", name, flag)
		}
	}
	return targets, nil
}
