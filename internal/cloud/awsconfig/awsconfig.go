// Package awsconfig turns the arguments that say how to reach AWS into the SDK's configuration. What they leave out
// comes from the SDK's chain, in the run's surroundings: variables, shared files, SSO, container and instance roles.
package awsconfig

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/net/http/httpproxy"

	"github.com/loam-iac/loam/internal/base/settings"
	"github.com/loam-iac/loam/internal/base/sys"
)

// Args declares the arguments that Load reads. The skip_ ones that it does not read turn off checks that it never makes.
func Args() map[string]cty.Type {
	args := settings.Declare(nil, cty.String, "region", "profile", "access_key", "secret_key", "token", "retry_mode", "sts_region",
		"shared_credentials_file", "custom_ca_bundle", "ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode",
		"http_proxy", "https_proxy", "no_proxy", "iam_endpoint", "sts_endpoint")
	settings.Declare(args, cty.Bool, "insecure", "use_dualstack_endpoint", "use_fips_endpoint", "use_legacy_workflow",
		"skip_credentials_validation", "skip_region_validation", "skip_metadata_api_check", "skip_requesting_account_id")
	settings.Declare(args, cty.List(cty.String), "shared_credentials_files", "shared_config_files",
		"allowed_account_ids", "forbidden_account_ids")
	args["max_retries"] = cty.Number
	args["endpoints"] = cty.Object(settings.Declare(nil, cty.String, "s3", "dynamodb", "iam", "sts", "sso", "kms"))
	declareRoles(args)
	return args
}

// Load makes no request, unless the arguments restrict the account.
func Load(ctx context.Context, args settings.Source) (aws.Config, error) {
	options, err := loadOptions(args)
	if err != nil {
		return aws.Config{}, err
	}
	c := chain{args: args}
	c.profile, err = findProfile(ctx, args, options)
	if err != nil {
		return aws.Config{}, err
	}
	options.CustomCABundle, err = c.authorities()
	if err != nil {
		return aws.Config{}, err
	}
	cfg, err := c.load(ctx, options)
	if err != nil {
		return cfg, err
	}
	if err := c.assumeRoles(&cfg); err != nil {
		return cfg, err
	}
	return cfg, c.checkAccount(ctx, cfg)
}

func paths(env sys.Env, given ...string) (out []string) {
	for _, path := range given {
		if path != "" {
			out = append(out, env.Path(env.ExpandHome(env.Expand(path))))
		}
	}
	return out
}

func loadOptions(args settings.Source) (config.LoadOptions, error) {
	retries, err := args.Count("max_retries", 5)
	credentialsFiles := append(args.Strings("shared_credentials_files"), args.String("shared_credentials_file"))
	o := config.LoadOptions{
		RetryMaxAttempts:       retries + 1,
		SharedConfigFiles:      paths(args.Env, args.Strings("shared_config_files")...),
		SharedCredentialsFiles: paths(args.Env, credentialsFiles...),
		EC2IMDSEndpoint:        args.String("ec2_metadata_service_endpoint"),
		HTTPClient:             httpClient(args), Logger: logging.Nop{},
	}
	if err != nil {
		return o, err
	}
	if o.SharedConfigFiles == nil {
		o.SharedConfigFiles = paths(args.Env, args.Env.Get("AWS_SHARED_CONFIG_FILE"))
	}
	o.SharedConfigFiles = sharedFiles(args.Env, o.SharedConfigFiles, "AWS_CONFIG_FILE", "config")
	o.SharedCredentialsFiles = sharedFiles(args.Env, o.SharedCredentialsFiles, "AWS_SHARED_CREDENTIALS_FILE", "credentials")
	if text := strings.TrimSpace(args.Env.Get("TF_APPEND_USER_AGENT")); text != "" {
		o.APIOptions = append(o.APIOptions, appendUserAgent(text))
	}
	if args.Has(webIdentity) {
		// It needs no other credentials, and the SDK's chain refuses a token file in the environment with no role beside it.
		o.Credentials = aws.AnonymousCredentials{}
	}
	if id, secret := args.String("access_key"), args.String("secret_key"); (id == "") != (secret == "") {
		return o, errors.New("access_key and secret_key must be given together")
	} else if id != "" {
		o.Credentials = credentials.NewStaticCredentialsProvider(id, secret, args.String("token"))
	}
	if mode := args.String("retry_mode"); mode != "" {
		o.RetryMode, err = aws.ParseRetryMode(mode)
		if err != nil {
			return o, errors.New(`retry_mode must be "standard" or "adaptive"`)
		}
	}
	if o.EC2IMDSEndpointMode.SetFromString(args.String("ec2_metadata_service_endpoint_mode")) != nil {
		return o, errors.New(`ec2_metadata_service_endpoint_mode must be "IPv4" or "IPv6"`)
	}
	if args.Bool("skip_metadata_api_check") {
		o.EC2IMDSClientEnableState = imds.ClientDisabled
	}
	if args.Bool("use_dualstack_endpoint") {
		o.UseDualStackEndpoint = aws.DualStackEndpointStateEnabled
	}
	if args.Bool("use_fips_endpoint") {
		o.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
	}
	return o, nil
}

// authorities is nil if the system's are to be trusted.
func (c chain) authorities() (io.Reader, error) {
	env := c.args.Env
	path := cmp.Or(env.ExpandHome(c.args.String("custom_ca_bundle")), env.Get("AWS_CA_BUNDLE"), c.profile.CustomCABundle)
	if path == "" {
		return nil, nil
	}
	bundle, err := env.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("custom_ca_bundle (or AWS_CA_BUNDLE): %w", err)
	}
	return bytes.NewReader(bundle), nil
}

func httpClient(args settings.Source) *awshttp.BuildableClient {
	proxy := (&httpproxy.Config{
		HTTPProxy:  args.String("http_proxy", "HTTP_PROXY", "http_proxy"),
		HTTPSProxy: cmp.Or(args.String("https_proxy", "HTTPS_PROXY", "https_proxy"), args.String("http_proxy")),
		NoProxy:    args.String("no_proxy", "NO_PROXY", "no_proxy"),
	}).ProxyFunc()
	return awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.Proxy = func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
		t.TLSClientConfig.InsecureSkipVerify = args.Bool("insecure")
		// The SDK copies this transport, so its idle connections can be reached only as they are made.
		dial := t.DialContext
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err == nil {
				args.Env.Chores.Add(func() { _ = conn.Close() })
			}
			return conn, err
		}
	})
}

// appendUserAgent adds the text as it is, where the SDK's own option would rewrite its spaces and brackets.
func appendUserAgent(text string) func(*middleware.Stack) error {
	add := func(ctx context.Context, in middleware.BuildInput, next middleware.BuildHandler) (middleware.BuildOutput,
		middleware.Metadata, error) {
		if r, ok := in.Request.(*smithyhttp.Request); ok {
			r.Header.Set("User-Agent", r.Header.Get("User-Agent")+" "+text)
		}
		return next.HandleBuild(ctx, in)
	}
	return func(stack *middleware.Stack) error {
		return stack.Build.Add(middleware.BuildMiddlewareFunc("AppendUserAgent", add), middleware.After)
	}
}

func (c chain) checkAccount(ctx context.Context, cfg aws.Config) error {
	allowed := c.args.Strings("allowed_account_ids")
	forbidden := c.args.Strings("forbidden_account_ids")
	if len(allowed)+len(forbidden) == 0 {
		return nil
	}
	caller, err := sts.NewFromConfig(cfg, c.stsOptions).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return fmt.Errorf("cannot learn the AWS account, which the arguments restrict: %w", err)
	}
	if account := aws.ToString(caller.Account); slices.Contains(forbidden, account) || len(allowed) > 0 &&
		!slices.Contains(allowed, account) {
		return fmt.Errorf("the credentials are for the AWS account %s, which allowed_account_ids or forbidden_account_ids rules out",
			account)
	}
	return nil
}
