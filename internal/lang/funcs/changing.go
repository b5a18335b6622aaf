package funcs

import (
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/go-cty-funcs/crypto"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// changingDefs are the functions whose results differ from run to run.
func changingDefs(o Options) []def {
	fresh := func(name, doc string, later bool, f func() string) def {
		return direct(name, doc, cty.String, func([]cty.Value) (cty.Value, error) {
			if later {
				return unknown(cty.String), nil
			}
			return cty.StringVal(f()), nil
		})
	}
	bcrypt := crypto.BcryptFunc
	if o.PureOnly {
		bcrypt = function.Unpredictable(bcrypt)
	}
	return []def{
		lib("bcrypt", "Hashes a password with bcrypt and a random salt.", bcrypt),
		fresh(
			"plantimestamp",
			"Gives the time of the plan, in UTC.",
			o.PlanTimestamp.IsZero(),
			func() string { return o.PlanTimestamp.UTC().Format(time.RFC3339) },
		),
		fresh("timestamp", "Gives the time now, in UTC.", o.PureOnly, func() string { return time.Now().UTC().Format(time.RFC3339) }),
		fresh("uuid", "Makes a random UUID.", o.PureOnly, uuid.NewString),
	}
}

// Purity says what a function's result depends on.
type Purity uint8

// The degrees of purity.
const (
	// Pure functions depend on their arguments alone.
	Pure Purity = iota
	// ReadsFiles marks a function whose first argument names what it reads.
	ReadsFiles
	// Renders marks a function that is as pure as its template, and tells Options.Varied when that is not.
	Renders
	// RendersFile is both of those.
	RendersFile
	// Impure functions may give a new result at each call.
	Impure
)

// PurityOf takes the name of a built-in function.
func PurityOf(name string) Purity {
	name = strings.TrimPrefix(name, corePrefix)
	switch {
	case name == "timestamp", name == "uuid", name == "bcrypt":
		return Impure
	case name == "templatefile":
		return RendersFile
	case name == "templatestring":
		return Renders
	case strings.HasPrefix(name, "file"):
		return ReadsFiles
	}
	return Pure
}
