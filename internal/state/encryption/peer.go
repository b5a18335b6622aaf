package encryption

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/loam-iac/loam/internal/base/bom"
	"github.com/loam-iac/loam/internal/base/sys"
)

// SealingPlans gives an environment in which OpenTofu encrypts plan files as it does the state. By itself it leaves them plain.
func (c *Config) SealingPlans(env sys.Env) (sys.Env, error) {
	if !c.State().Encrypts() {
		return env, nil
	}
	text, err := withPlanMethod(envText(env), c.state.methods[0].name)
	if err != nil {
		return env, fmt.Errorf("cannot add a plan block to %s", EnvVar) // the cause may quote a key
	}
	return env.With(EnvVar + "=" + text), nil
}

func envText(env sys.Env) string { return strings.TrimSpace(string(bom.Trim([]byte(env.Get(EnvVar))))) }

func withPlanMethod(text, method string) (string, error) {
	if strings.HasPrefix(text, "{") {
		var members map[string]jsontext.Value
		err := json.Unmarshal([]byte(text), &members)
		if err != nil {
			return "", err
		}
		members["plan"] = fmt.Appendf(nil, `{"method":%q}`, method)
		edited, err := json.Marshal(members)
		return string(edited), err
	}
	file, diags := hclwrite.ParseConfig([]byte(text+"\n"), EnvVar, hcl.InitialPos)
	if diags.HasErrors() {
		return "", diags
	}
	file.Body().RemoveBlock(file.Body().FirstMatchingBlock("plan", nil))
	return fmt.Sprintf("%s\nplan { method = %s }\n", file.Bytes(), method), nil
}
