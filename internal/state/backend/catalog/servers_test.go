//go:build integration && unix

package catalog

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	dynamotypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/loam-iac/loam/internal/base/settings"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/cloud/awsconfig"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/backendtest"
	"github.com/loam-iac/loam/internal/testutil/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.WithLoam(m)) }

var peers = []string{"tofu", "terraform"}

const passphrase = `
key_provider "pbkdf2" "k" {
  passphrase = "a long enough passphrase"
  iterations = 200000
}
method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
state { method = method.aes_gcm.m }
`

const chained = `
key_provider "pbkdf2" "first" {
  passphrase    = "a long enough passphrase"
  iterations    = 200000
  hash_function = "sha256"
}
key_provider "pbkdf2" "second" {
  chain                    = key_provider.pbkdf2.first
  iterations               = 200000
  key_length               = 16
  encrypted_metadata_alias = "alias"
}
method "aes_gcm" "m" {
  keys = key_provider.pbkdf2.second
  aad  = [1, 2, 255]
}
state { method = method.aes_gcm.m }
`

func TestLocalAndHTTPWithPeers(t *testing.T) {
	testenv.Closed(t).Apply(t)
	for _, peer := range peers {
		t.Run("local "+peer, turns{peer: peer, backend: "local", workspace: "blue"}.run)
		t.Run("http "+peer, turns{peer: peer, backend: "http", settings: httpSettings(t)}.run)
	}
	t.Run("local encrypted", turns{peer: "tofu", backend: "local", encryption: chained}.run)
	t.Run("http encrypted", turns{peer: "tofu", backend: "http", settings: httpSettings(t), encryption: passphrase}.run)
}

func TestPostgres(t *testing.T) {
	testenv.Closed(t, testenv.Postgres(t)).Apply(t)
	backendtest.Run(t, opener(t, "pg", "schema_name = \"Odd \\\"name\"\ntable_name = \"x;y\""))
	for _, peer := range peers {
		t.Run(peer, turns{peer: peer, backend: "pg", settings: fmt.Sprintf("schema_name = %q", peer), workspace: "blue"}.run)
	}
	t.Run("encrypted", turns{peer: "tofu", backend: "pg", encryption: passphrase}.run)

	t.Run("neighbours", func(t *testing.T) {
		long := strings.Repeat("t", 62)
		backendtest.Apart(t, opener(t, "pg", `table_name = "`+long+`a"`)(), opener(t, "pg", `table_name = "`+long+`b"`)())
	})
	t.Run("TLS is required by default", func(t *testing.T) {
		t.Setenv("PG_CONN_STR", "")
		t.Setenv("PGSSLMODE", "")
		if _, err := opener(t, "pg", "")().Workspaces(t.Context()); err == nil || !strings.Contains(err.Error(), "TLS") {
			t.Errorf("got %v", err)
		}
	})
}

// inTurn gives an address at which a server takes one request at a time. The emulator checks a condition and writes
// in two steps, so two writers could both meet it, which S3 does not allow.
func inTurn(t *testing.T, server string) string {
	target, err := url.Parse(server)
	ok(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	var turn sync.Mutex
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turn.Lock()
		defer turn.Unlock()
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return front.URL
}

func TestS3(t *testing.T) {
	emulator := testenv.AWS(t)
	emulator["AWS_ENDPOINT_URL"] = inTurn(t, emulator["AWS_ENDPOINT_URL"])
	env := testenv.Closed(t, emulator)
	env.Apply(t)
	ctx := t.Context()
	cfg, err := awsconfig.Load(ctx, settings.Args{}.In(sys.Current()))
	ok(t, err)
	objects := s3.NewFromConfig(cfg)
	_, err = objects.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new("states")})
	ok(t, err)
	_, err = dynamodb.NewFromConfig(cfg).CreateTable(ctx, &dynamodb.CreateTableInput{
		TableName:   new("locks"),
		BillingMode: dynamotypes.BillingModePayPerRequest,
		KeySchema:   []dynamotypes.KeySchemaElement{{AttributeName: new("LockID"), KeyType: dynamotypes.KeyTypeHash}},
		AttributeDefinitions: []dynamotypes.AttributeDefinition{
			{AttributeName: new("LockID"), AttributeType: dynamotypes.ScalarAttributeTypeS},
		},
	})
	ok(t, err)
	key, err := kms.NewFromConfig(cfg).CreateKey(ctx, &kms.CreateKeyInput{})
	ok(t, err)

	const file, table = "use_lockfile = true", `dynamodb_table = "locks"`
	settings := func(key string, more ...string) string {
		return fmt.Sprintf("bucket = \"states\"\nkey = %q\nuse_path_style = true\nskip_requesting_account_id = true\n%s\n",
			key, strings.Join(more, "\n"))
	}
	t.Run("lock file", func(t *testing.T) { backendtest.Run(t, opener(t, "s3", settings("a/file", file))) })
	t.Run("table", func(t *testing.T) {
		backendtest.Run(t, opener(t, "s3", settings("t", table, `workspace_key_prefix = ""`)))
	})
	t.Run("neighbours", func(t *testing.T) {
		var all []backend.Backend
		for _, key := range []string{"same", "same2", "same/sub", "journal/same"} {
			all = append(all, opener(t, "s3", settings(key, `workspace_key_prefix = ""`))())
		}
		backendtest.Apart(t, all...)
	})
	t.Run("one lock of two", func(t *testing.T) {
		for _, left := range []string{file, table} {
			seizeOneOfTwo(t, defaultSlot(t, "s3", settings("half", left)), defaultSlot(t, "s3", settings("half", file, table)))
		}
	})
	t.Run("a paused writer leaves no wrong digest", func(t *testing.T) {
		given := settings("paused", table)
		overtake(t, defaultSlot(t, "s3", given), defaultSlot(t, "s3", given), []byte("before"), []byte("late"), []byte("newer"))
	})
	t.Run("the peers read a state whose write left no digest", func(t *testing.T) {
		given := settings("undigested", table)
		slot := defaultSlot(t, "s3", given)
		ok(t, slot.Write(ctx, []byte(`{"version": 4, "terraform_version": "1.11.0", "serial": 7, "lineage": "l"}`), backend.Absent))
		if err := slot.Write(ctx, []byte("{}"), backend.Absent); !errors.Is(err, backend.ErrChanged) {
			t.Fatalf("got %v", err)
		}
		for _, peer := range peers {
			t.Chdir(t.TempDir())
			ok(t, os.WriteFile("main.tf", []byte("terraform {\nbackend \"s3\" {\n"+given+"}\n}\n"), 0o600))
			turns{peer: peer}.expect(t, true, "", "init", "-input=false")
			turns{peer: peer}.expect(t, true, `"l"`, "state", "pull")
		}
	})
	t.Run("both locks", func(t *testing.T) {
		backendtest.Run(t, opener(t, "s3", settings("both", file, table, `workspace_key_prefix = "x/y"`)))
	})
	for _, peer := range peers {
		t.Run("lock file "+peer, turns{peer: peer, backend: "s3", settings: settings(peer+"/file", file), workspace: "blue"}.run)
		t.Run("table "+peer, turns{peer: peer, backend: "s3", settings: settings(peer+"/table", table)}.run)
	}
	t.Run("encrypted by KMS", turns{peer: "tofu", backend: "s3", settings: settings("sealed", file), encryption: fmt.Sprintf(`
		key_provider "aws_kms" "k" {
		  kms_key_id = %q
		  key_spec   = "AES_256"
		  region     = "us-east-1"
		  skip_requesting_account_id = true
		}
		method "aes_gcm" "m" { keys = key_provider.aws_kms.k }
		state { method = method.aes_gcm.m }`, *key.KeyMetadata.KeyId)}.run)

	t.Run("role, endpoints and server-side encryption", func(t *testing.T) {
		t.Setenv("AWS_ENDPOINT_URL", env["HTTP_PROXY"])
		endpoints := fmt.Sprintf("endpoints = { s3 = %[1]q, sts = %[1]q }", env["AWS_ENDPOINT_URL"])
		const otherAccount = `allowed_account_ids = ["111111111111"]`
		if _, err := fromText(t, "s3", settings("sse", endpoints, otherAccount)); err == nil ||
			!strings.Contains(err.Error(), "123456789012") {
			t.Errorf("with no role, got %v", err)
		}
		slot, _ := opener(t, "s3", settings("sse", endpoints, otherAccount,
			`assume_role = { role_arn = "arn:aws:iam::111111111111:role/r", duration = "1h" }`, "encrypt = true",
			fmt.Sprintf("kms_key_id = %q", *key.KeyMetadata.Arn)))().Slot("default")
		ok(t, slot.Write(ctx, []byte("{}"), backend.AnyVersion))
		_, err := slot.(backend.Annexed).Annex().Put(ctx, "a", []byte("x"), backend.Absent)
		ok(t, err)
		for _, name := range []string{"sse", "sse.loam/journal/a"} {
			head, err := objects.HeadObject(ctx, &s3.HeadObjectInput{Bucket: new("states"), Key: &name})
			ok(t, err)
			if head.ServerSideEncryption != "aws:kms" || *head.SSEKMSKeyId != *key.KeyMetadata.Arn {
				t.Errorf("%s is stored with %q", name, head.ServerSideEncryption)
			}
		}
	})
	t.Run("items have the state's tags", func(t *testing.T) {
		slot := defaultSlot(t, "s3", settings("tagged", `state_tags = { a = "b c" }`))
		_, err := slot.(backend.Annexed).Annex().Put(ctx, "a", []byte("x"), backend.Absent)
		ok(t, err)
		tags, err := objects.GetObjectTagging(ctx, &s3.GetObjectTaggingInput{Bucket: new("states"), Key: new("tagged.loam/journal/a")})
		ok(t, err)
		if len(tags.TagSet) != 1 || *tags.TagSet[0].Value != "b c" {
			t.Errorf("the tags are %v", tags.TagSet)
		}
	})
	t.Run("a stale digest is refused", func(t *testing.T) {
		checked, _ := opener(t, "s3", settings("digest", table))().Slot("default")
		unchecked, _ := opener(t, "s3", settings("digest"))().Slot("default")
		ok(t, checked.Write(ctx, []byte("1"), backend.AnyVersion))
		ok(t, unchecked.Write(ctx, []byte("2"), backend.AnyVersion))
		if _, err := checked.Read(ctx); err == nil || !strings.Contains(err.Error(), "states/digest-md5") {
			t.Errorf("got %v", err)
		}
	})
}

func TestKubernetes(t *testing.T) {
	testenv.Closed(t, testenv.Kube(t)).Apply(t)
	backendtest.Run(t, opener(t, "kubernetes", "secret_suffix = \"suite\"\nlabels = { team = \"a\" }"))
	for _, peer := range peers {
		t.Run(peer, turns{peer: peer, backend: "kubernetes", settings: fmt.Sprintf("secret_suffix = %q", peer), workspace: "blue"}.run)
	}
	t.Run("encrypted", turns{peer: "tofu", backend: "kubernetes", settings: `secret_suffix = "sealed"`, encryption: passphrase}.run)
	t.Run("neighbours", func(t *testing.T) {
		long := `secret_suffix = "` + strings.Repeat("s", 62)
		backendtest.Apart(t, opener(t, "kubernetes", long+`"`)(), opener(t, "kubernetes", long+`2"`)())
	})
	t.Run("a paused writer spoils no part", func(t *testing.T) {
		paused := defaultSlot(t, "kubernetes", `secret_suffix = "paused"`)
		other := defaultSlot(t, "kubernetes", `secret_suffix = "paused"`)
		noise := func(parts int) []byte {
			data := make([]byte, (parts-1)<<20+100)
			_, _ = rand.Read(data)
			if paused.(backend.Parted).Splits(data) != (parts > 1) {
				t.Errorf("a state of %d parts is misjudged", parts)
			}
			return data
		}
		same := noise(2)
		overtake(t, paused, other, same, noise(2), same)
		overtake(t, paused, other, noise(2), noise(1), noise(2))
		overtake(t, paused, other, noise(1), noise(2), noise(1))
	})
	t.Run("a lease ages by the server's clock", func(t *testing.T) {
		holder := defaultSlot(t, "kubernetes", `secret_suffix = "aged"`)
		other := defaultSlot(t, "kubernetes", `secret_suffix = "aged"`)
		info := backend.NewLockInfo(sys.Env{}, "test")
		look := func() backend.Timing {
			held, _ := errors.AsType[*backend.LockedError](other.Lock(t.Context(), backend.NewLockInfo(sys.Env{}, "test")))
			return held.Timing
		}
		ok(t, holder.Lock(t.Context(), info))
		time.Sleep(time.Second)
		before := look()
		ok(t, holder.Renew(t.Context(), info))
		if after := look(); before.Age() < time.Second || !after.Modified.After(before.Modified) {
			t.Errorf("a renewal took the timing from %v to %v", before, after)
		}
	})
	t.Run("several secrets", turns{peer: "terraform", backend: "kubernetes", settings: `secret_suffix = "large"`, bulk: 1200 << 10}.run)
}
