package awsconfig

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/settings"
)

// flatRole maps the deprecated top-level arguments to those of assume_role.
var flatRole = map[string]string{
	"role_arn": "role_arn", "session_name": "session_name", "external_id": "external_id",
	"assume_role_policy": "policy", "assume_role_policy_arns": "policy_arns", "assume_role_tags": "tags",
	"assume_role_transitive_tag_keys": "transitive_tag_keys",
}

func declareRoles(args map[string]cty.Type) {
	role := settings.Declare(nil, cty.String, "role_arn", "duration", "external_id", "policy", "session_name", "source_identity")
	settings.Declare(role, cty.List(cty.String), "policy_arns", "transitive_tag_keys")
	role["tags"] = cty.Map(cty.String)
	for flat, nested := range flatRole {
		args[flat] = role[nested]
	}
	args["assume_role"], args["assume_role_duration_seconds"] = cty.Object(role), cty.Number

	web := settings.Declare(nil, cty.String, "role_arn", "duration", "policy", "session_name", "web_identity_token", "web_identity_token_file")
	web["policy_arns"] = cty.List(cty.String)
	args["assume_role_with_web_identity"] = cty.Object(web)
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func policies(role settings.Args) (out []types.PolicyDescriptorType) {
	for _, arn := range role.Strings("policy_arns") {
		out = append(out, types.PolicyDescriptorType{Arn: &arn})
	}
	return out
}

func duration(role settings.Args) (time.Duration, error) {
	if role.String("duration") == "" {
		return 0, nil
	}
	d, err := time.ParseDuration(role.String("duration"))
	if err != nil || d < 15*time.Minute || d > 12*time.Hour {
		return 0, fmt.Errorf(`a role's duration must be from "15m" to "12h", not %q`, role.String("duration"))
	}
	return d, nil
}

// assumeRoles takes the web identity's role first, so that assume_role can be a second hop from it.
func assumeRoles(cfg *aws.Config, args settings.Args) error {
	if args.Has("assume_role_with_web_identity") {
		if err := assumeWebRole(cfg, args); err != nil {
			return err
		}
	}
	role := args.Object("assume_role")
	for flat, nested := range flatRole {
		if args.Has(flat) && !role.Has(nested) {
			role[nested] = args[flat]
		}
	}
	if seconds := args.String("assume_role_duration_seconds"); seconds != "" && !role.Has("duration") {
		role["duration"] = cty.StringVal(seconds + "s")
	}
	if role.String("role_arn") == "" {
		if args.Has("assume_role") {
			return errors.New("assume_role needs a role_arn")
		}
		return nil
	}
	lasts, err := duration(role)
	cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(stsClient(*cfg, args), role.String("role_arn"), func(o *stscreds.AssumeRoleOptions) {
		o.Duration, o.RoleSessionName, o.TransitiveTagKeys = lasts, role.String("session_name"), role.Strings("transitive_tag_keys")
		o.ExternalID, o.SourceIdentity = optional(role.String("external_id")), optional(role.String("source_identity"))
		o.Policy, o.PolicyARNs = optional(role.String("policy")), policies(role)
		for key, value := range role.Map("tags") {
			o.Tags = append(o.Tags, types.Tag{Key: &key, Value: &value})
		}
	}))
	return err
}

type inlineToken string

func (t inlineToken) GetIdentityToken() ([]byte, error) { return []byte(t), nil }

func assumeWebRole(cfg *aws.Config, args settings.Args) error {
	role := args.Object("assume_role_with_web_identity")
	arn, inline := role.String("role_arn", "AWS_ROLE_ARN"), role.String("web_identity_token", "AWS_WEB_IDENTITY_TOKEN")
	file := role.String("web_identity_token_file", "AWS_WEB_IDENTITY_TOKEN_FILE")
	if arn == "" || cmp.Or(inline, file) == "" {
		return errors.New("assume_role_with_web_identity needs a role_arn, and web_identity_token or web_identity_token_file")
	}
	var token stscreds.IdentityTokenRetriever = inlineToken(inline)
	if inline == "" {
		token = stscreds.IdentityTokenFile(settings.ExpandHome(file))
	}
	lasts, err := duration(role)
	cfg.Credentials = aws.NewCredentialsCache(stscreds.NewWebIdentityRoleProvider(stsClient(*cfg, args), arn, token, func(o *stscreds.WebIdentityRoleOptions) {
		o.Duration, o.RoleSessionName = lasts, role.String("session_name", "AWS_ROLE_SESSION_NAME")
		o.Policy, o.PolicyARNs = optional(role.String("policy")), policies(role)
	}))
	return err
}
