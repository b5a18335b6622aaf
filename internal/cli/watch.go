package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/provider/kube"
)

func watchFlags() []cli.Flag {
	return []cli.Flag{
		boolFlag("watch", "afterwards, follow the Kubernetes objects until they are ready"),
		&cli.StringFlag{
			Name:  "timeout",
			Value: kube.DefaultTimeout,
			Usage: "watch for up to `SECONDS`, or a duration such as 5m, or with 0 for ever",
			Local: true,
			Validator: func(text string) error {
				_, err := kube.ParseTimeout(text)
				return err
			},
		},
	}
}

// watcher is nil unless the command is to watch. As in Kusion, a timeout alone asks for that.
func watcher(c *cli.Command) *kube.Watcher {
	if c.Bool("watch") || c.IsSet("timeout") && !c.IsSet("watch") {
		return &kube.Watcher{}
	}
	return nil
}

// watch runs once the state is stored and unlocked.
func watch(a *app, run *project.Run) {
	if run.Watcher == nil {
		return
	}
	ctx := a.ctx
	if timeout, _ := kube.ParseTimeout(a.cmd.String("timeout")); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	var unready strings.Builder
	all := run.Watch(ctx, func(changed []kube.Status) {
		lines := make([]string, len(changed))
		for i, s := range changed {
			lines[i] = s.ID + ": Ready"
			if !s.Ready {
				lines[i] = s.ID + ": Not ready: " + s.Message
			}
		}
		a.ui.Note(strings.Join(lines, "\n"))
	})
	for _, s := range all {
		if !s.Ready {
			fmt.Fprintf(&unready, "\n  %s: %s", s.ID, s.Message)
		}
	}
	if unready.Len() > 0 {
		a.refuse("Objects are not ready",
			"The changes were applied and recorded, but these objects are not known to be ready:\n%s", &unready)
	} else if len(all) > 0 {
		a.ui.Note("All Kubernetes objects are ready.")
	}
}
