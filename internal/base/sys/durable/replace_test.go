package durable

import (
	"testing"
	"time"

	"github.com/loam-iac/loam/internal/base/sys"
)

// On Windows, a file that is open cannot be replaced.
func TestReplaceOutlastsAReader(t *testing.T) {
	env := sys.Env{Dir: t.TempDir()}
	err := env.WriteFile("state", []byte("old"))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := env.Open("state")
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(100*time.Millisecond, func() { _ = reader.Close() })
	err = Replace(env, "state", []byte("new"))
	got, _ := env.ReadFile("state")
	if err != nil || string(got) != "new" {
		t.Errorf("the file holds %q: %v", got, err)
	}
}
