package workdir

import (
	"testing"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/state/backend"
)

func TestRelate(t *testing.T) {
	of := func(kind, config string) Backend { return Backend{Type: kind, Config: []byte(config)} }
	bucket := of("s3", `{"bucket":"b","key":"k","profile":"planner"}`)
	agent := of("consul", `{"address":"127.0.0.1:1","path":"p"}`)
	d := &Dir{Env: sys.Env{Dir: t.TempDir()}, Workspace: backend.DefaultWorkspace}
	for name, c := range map[string]struct {
		a, b Backend
		want Relation
	}{
		"an empty block":    {Backend{}, of("local", `{}`), SamePlace},
		"other credentials": {bucket, of("s3", `{"bucket":"b","key":"k","access_key":"a","secret_key":"s"}`), SamePlace},
		"another key":       {bucket, of("s3", `{"bucket":"b","key":"l"}`), OtherPlace},
		"another kind":      {bucket, Backend{}, OtherPlace},
		"another address":   {agent, of("consul", `{"address":"127.0.0.1:2","path":"p"}`), OtherAddress},
	} {
		if got := d.Relate(t.Context(), c.a, c.b); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
