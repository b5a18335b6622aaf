//go:build integration && unix

package main

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/loam-iac/loam/internal/testutil/testenv"
)

var awsAccounts = map[string]string{"one": "111111111111", "two": "222222222222"}

// TestAWSAccounts runs testdata/aws on the real AWS provider. Each script has an emulator of its own with two accounts,
// whose access keys are in TF_VAR_key_one and TF_VAR_key_two.
func TestAWSAccounts(t *testing.T) {
	commands := maps.Clone(scriptCommands)
	commands["aws"] = askAWS
	commands["samelists"] = sameLists
	scripts, err := filepath.Glob(filepath.Join("testdata", "aws", "*.txtar"))
	if err != nil || len(scripts) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, script := range scripts {
		closed := testenv.Closed(t, testenv.AWS(t))
		for name := range awsAccounts {
			closed["TF_VAR_key_"+name], err = newAccessKey(closed["AWS_ENDPOINT_URL"], name)
			if err != nil {
				t.Fatal(err)
			}
		}
		testscript.Run(t, testscript.Params{
			Files: []string{script}, RequireExplicitExec: true, Cmds: commands,
			Setup: func(env *testscript.Env) error {
				env.Vars = append(append(env.Vars, closed.List()...), "NO_COLOR=1", "COLUMNS=1000", "TMPDIR="+os.TempDir())
				return nil
			},
		})
	}
}

// aws ACCOUNT SERVICE QUERY asks the emulator, past loam and the provider, and prints the answer.
func askAWS(ts *testscript.TestScript, _ bool, args []string) {
	answer, err := queryAWS(ts.Getenv("AWS_ENDPOINT_URL"), args[0], args[1], args[2])
	ts.Check(err)
	_, err = ts.Stdout().Write(answer)
	ts.Check(err)
}

// samelists FILE FILE holds the messages of two queries to be the same, but for their order, time and sender.
func sameLists(ts *testscript.TestScript, _ bool, files []string) {
	var messages [2][]string
	for i, file := range files {
		for line := range strings.Lines(ts.ReadFile(file)) {
			var message map[string]any
			ts.Check(json.Unmarshal([]byte(line), &message))
			delete(message, "@timestamp")
			delete(message, "@module")
			if message["type"] != "version" {
				messages[i] = append(messages[i], fmt.Sprint(message))
			}
		}
		slices.Sort(messages[i])
	}
	if diff := cmp.Diff(messages[0], messages[1]); diff != "" || len(messages[0]) == 0 {
		ts.Fatalf("the queries differ, or said nothing:\n%s", diff)
	}
}

func newAccessKey(endpoint, account string) (string, error) {
	if _, err := queryAWS(endpoint, account, "iam", "Action=CreateUser&UserName=deployer"); err != nil {
		return "", err
	}
	answer, err := queryAWS(endpoint, account, "iam", "Action=CreateAccessKey&UserName=deployer")
	if err != nil {
		return "", err
	}
	var key struct {
		ID string `xml:"CreateAccessKeyResult>AccessKey>AccessKeyId"`
	}
	err = xml.Unmarshal(answer, &key)
	return key.ID, err
}

func queryAWS(endpoint, account, service, query string) ([]byte, error) {
	req, err := http.NewRequest(http.MethodPost, endpoint, strings.NewReader(query))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("X-Moto-Account-Id", awsAccounts[account])
	// The emulator checks no signature, but takes the service and the region from it.
	req.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20200101/us-east-1/"+service+"/aws4_request")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s\n%s", query, resp.Status, answer)
	}
	return answer, err
}
