package config

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/bound"
)

// The versions of the two dialects that loam speaks.
const (
	TerraformVersion = "1.15.5"
	TofuVersion      = "1.11.5"
)

// A required_version must admit a version from 1.oldestMinor to 1.newestMinor.
const (
	oldestMinor = 11
	newestMinor = 16
)

var (
	storageSchema   = NewSchema(nil, "backend type", "cloud", "encryption")
	terraformSchema = NewSchema([]string{"required_version", "experiments", "language"},
		"backend type", "cloud", "encryption", "required_providers", "provider_meta provider")
)

// settings is what must be remembered from one terraform block to the next.
type settings struct {
	// required has the constraints of required_version, and compatible those of language blocks. The first may be
	// meant for Terraform alone, so one version need not meet both.
	required, compatible versionLimits
	requirements         *hcl.Block
}

// versionLimits are constraints that one version must meet together.
type versionLimits struct {
	constraints []constraint
	// overriddenBy is the override file that last replaced them.
	overriddenBy string
}

type constraint struct {
	text string
	at   hcl.Range
}

func (b *builder) terraform(block *hcl.Block, override bool) {
	f := b.closed(block, terraformSchema)
	if expr := f.expr("required_version"); expr != nil {
		b.limitVersion(&b.settings.required, expr, override)
	}
	if expr := f.expr("language"); expr != nil && hcl.ExprAsKeyword(expr) != "TF2021" {
		b.Fail(expr.Range(), "Unsupported language edition", "The only edition is TF2021. Remove this argument.")
	}
	if expr := f.expr("experiments"); expr != nil {
		b.Fail(expr.Range(), "Unsupported experiment", "There are no language experiments to turn on. Remove this argument.")
	}
	for _, nested := range f.blocks {
		switch nested.Type {
		case "required_providers":
			b.requiredProviders(nested, override)
		case "provider_meta":
			b.providerMeta(nested, override)
		default:
			b.storage(nested, override)
		}
	}
}

func (b *builder) limitVersion(limits *versionLimits, expr hcl.Expression, override bool) {
	file := expr.Range().Filename
	if override && file != limits.overriddenBy {
		*limits = versionLimits{overriddenBy: file}
	}
	text := b.constraint(expr)
	if text != "" {
		limits.constraints = append(limits.constraints, constraint{text, expr.Range()})
	}
}

// constraint reads a version constraint. It is empty for null, and after an error.
func (d *decoder) constraint(expr hcl.Expression) string {
	if v, diags := bound.Constant(expr); v.IsNull() && !diags.HasErrors() {
		return ""
	}
	v := d.constant(expr, "a version constraint", cty.String)
	if v.IsNull() {
		return ""
	}
	if _, err := version.NewConstraint(v.AsString()); err != nil {
		d.Fail(expr.Range(), "Invalid version constraint", `Write terms such as ">= 1.2" or "~> 1.2.3", with commas between.`)
		return ""
	}
	return v.AsString()
}

// peerVersions are what a required_version may ask for: any patch of the minor versions whose language loam reads.
// A feature of a later one that loam lacks has an error of its own.
var peerVersions = sync.OnceValue(func() []*version.Version {
	const lastPatch = 30
	var all []*version.Version
	for minor := oldestMinor; minor <= newestMinor; minor++ {
		for patch := range lastPatch + 1 {
			all = append(all, version.Must(version.NewVersion(fmt.Sprintf("1.%d.%d", minor, patch))))
		}
	}
	return all
})

func (b *builder) checkCoreVersion() hcl.Diagnostics {
	return append(b.settings.required.check("required_version"), b.settings.compatible.check("compatible_with")...)
}

func (l versionLimits) check(setting string) hcl.Diagnostics {
	// What a .tofu file asks of OpenTofu need not go with what a .tf file asks of Terraform.
	byPeer := map[bool]version.Constraints{}
	for _, c := range l.constraints {
		tofu := strings.HasSuffix(strings.TrimSuffix(c.at.Filename, ".json"), ".tofu")
		terms := slices.Concat(byPeer[tofu], version.MustConstraints(version.NewConstraint(c.text)))
		byPeer[tofu] = terms
		if slices.ContainsFunc(terms, (*version.Constraint).Prerelease) {
			return diag.Error(&c.at, "Invalid version constraint",
				"%s cannot name a prerelease. Remove the part after the dash.", setting)
		}
		if !slices.ContainsFunc(peerVersions(), terms.Check) {
			return diag.Error(&c.at, "Unsupported language version",
				"loam reads modules for Terraform and OpenTofu 1.%d to 1.%d, and this one admits none of those versions. "+
					"Widen the constraint if the module works with one of them.", oldestMinor, newestMinor)
		}
	}
	return nil
}
