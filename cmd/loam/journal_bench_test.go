//go:build integration && unix

package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loam-iac/loam/internal/state/backend/backendtest"
	"github.com/loam-iac/loam/internal/testutil/testenv"
)

// traffic counts what is written through a gateway whose calls take 30 ms.
type traffic struct{ items, itemBytes, snapshots, snapshotBytes atomic.Int64 }

func (c *traffic) gateway(b *testing.B, address string) string {
	return gateway(b, address, nil, func(_ http.ResponseWriter, r *http.Request, next func()) {
		// The answer is small enough to stay in the server's buffer until this returns.
		answered := time.After(30 * time.Millisecond)
		next()
		<-answered
		switch {
		case r.Method != http.MethodPut && r.Method != http.MethodPost:
		case strings.Contains(r.URL.Path, "/history"):
		case strings.Contains(r.URL.Path, ".loam/"):
			c.items.Add(1)
			c.itemBytes.Add(r.ContentLength)
		case strings.HasSuffix(r.URL.Path, "state"):
			c.snapshots.Add(1)
			c.snapshotBytes.Add(r.ContentLength)
		}
	})
}

// BenchmarkJournal gives what it costs an apply that the backend knows of each change.
func BenchmarkJournal(b *testing.B) {
	env := testenv.Closed(b, withBucket(b))
	env.Apply(b)
	runs := 0
	overS3 := func(b *testing.B, c *traffic) pipeline {
		runs++
		address := c.gateway(b, env["AWS_ENDPOINT_URL"])
		return onS3(env, fmt.Sprint(runs, "/state"), "use_lockfile", "true").with("AWS_ENDPOINT_URL", address)
	}
	overHTTP := func(b *testing.B, c *traffic) pipeline {
		address := c.gateway(b, strings.TrimSuffix(backendtest.NewServer(b).URL, "/state")) + "/state"
		settings := map[string]string{"address": address, "lock_address": address, "unlock_address": address}
		return pipeline{env: env, backend: "http", settings: settings}
	}
	for _, c := range []struct {
		name    string
		over    func(*testing.B, *traffic) pipeline
		creates int
		flags   string
	}{
		{"s3-local", overS3, 1000, "-journal=local"},
		{"s3", overS3, 1000, ""},
		{"s3", overS3, 10_000, "-parallelism=100"},
		{"http", overHTTP, 1000, ""},
		{"http", overHTTP, 10_000, "-parallelism=100"},
	} {
		b.Run(fmt.Sprint(c.name, "/", c.creates), func(b *testing.B) {
			var sent traffic
			for b.Loop() {
				b.StopTimer()
				p := c.over(b, &sent)
				p.config = fmt.Sprintf("resource \"time_sleep\" \"a\" {\ncount = %d\ncreate_duration = \"1s\"\n}\n", c.creates)
				r := p.runner(b, "loam")
				r.passes("plan -out=saved")
				b.StartTimer()
				r.passes("apply "+c.flags+" saved", fmt.Sprint(c.creates, " added"))
			}
			for unit, count := range map[string]*atomic.Int64{
				"items": &sent.items, "item-B": &sent.itemBytes, "snapshots": &sent.snapshots, "snapshot-B": &sent.snapshotBytes,
			} {
				b.ReportMetric(float64(count.Load())/float64(b.N), unit+"/op")
			}
		})
	}
}
