package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pkg/browser"
	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/install/cliconfig"
	"github.com/loam-iac/loam/internal/install/registry"
	"github.com/loam-iac/loam/internal/view"
)

func loginCommand(a *app) *cli.Command {
	return hostCommand(a, &cli.Command{Name: "login", Usage: "get and store a token for a registry", Flags: []cli.Flag{inputFlag()}}, login)
}

func logoutCommand(a *app) *cli.Command {
	return hostCommand(a, &cli.Command{Name: "logout", Usage: "remove the stored token of a registry"}, logout)
}

func logout(a *app, settings *cliconfig.Config, host, place string) {
	if !a.fail("Token cannot be removed", settings.ForgetToken(a.ctx, host)) {
		a.ui.Note(fmt.Sprintf("Success! There is no token for %s in %s any more. The host itself has not revoked it.", host, place))
	}
}

// hostCommand completes a command about one host's token. The place is where that is stored.
func hostCommand(a *app, c *cli.Command, run func(a *app, settings *cliconfig.Config, host, place string)) *cli.Command {
	c.ArgsUsage = "HOST"
	return a.command(c, func(a *app) {
		host, err := cliconfig.Hostname(a.cmd.Args().First())
		if a.fail("Invalid host name", err) {
			return
		}
		settings, err := cliconfig.Load(a.env)
		if a.fail("CLI configuration cannot be read", err) {
			return
		}
		if place, err := settings.TokenPlace(host); !a.fail("Token is set by hand", err) {
			run(a, settings, host, place)
		}
	})
}

func login(a *app, settings *cliconfig.Config, host, place string) {
	if !a.interactive() {
		a.refuse("Login needs input", "With input turned off, give the token in a TF_TOKEN_ variable or a credentials block instead.")
		return
	}
	if !a.confirm(fmt.Sprintf("Do you want to get a token for %s, and keep it in %s?", host, place)) {
		a.refuse("Login cancelled", "No token was stored.")
		return
	}
	token, err := registry.New(settings).Login(a.ctx, host, registry.LoginPrompts{Visit: a.visit, Password: a.askPassword})
	if errors.Is(err, registry.ErrNoLogin) {
		token, err = a.ask(host+" has no login service. Make a token on its site, and paste it here.", true)
	}
	token = strings.TrimSpace(token)
	if err == nil && token == "" {
		err = errors.New("no token was given")
	}
	if !a.fail("Login failed", err) && !a.fail("Token cannot be stored", settings.StoreToken(a.ctx, host, token)) {
		a.ui.Note("Success! The token for " + host + " is stored.")
	}
}

func (a *app) visit(url string) error {
	a.ui.Note("Open this page to log in:\n  " + url)
	program := a.env.Get("BROWSER")
	if program != "" {
		a.startBrowser(program, url)
	} else if view.IsTerminal(a.env, a.env.Stdout) {
		go func() { _ = browser.OpenURL(url) }() // a browser may block or be missing, and the address is shown
	}
	return a.ui.Flush()
}

// startBrowser leaves the program running, since it may be the user's only window.
func (a *app) startBrowser(program, url string) {
	cmd := a.env.Command(context.WithoutCancel(a.ctx), program, url)
	err := cmd.Start()
	if err != nil {
		a.report(diag.Warning(nil, "Browser cannot be started",
			"BROWSER must name one program, with no arguments: %s. Open the page yourself.", err))
		return
	}
	_ = cmd.Process.Release() // nothing more is asked of it
}

func (a *app) askPassword() (user, password string, err error) {
	user, err = a.ask("User name", false)
	if err == nil {
		password, err = a.ask("Password", true)
	}
	return user, password, err
}
