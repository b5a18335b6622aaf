package loam_test

import (
	"context"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/loam-iac/loam"
)

// TestAnEndedApplyIsStoredAndLeavesNothing ends an apply in each way that a program can, once its first object is made.
func TestAnEndedApplyIsStoredAndLeavesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(root *loam.Root, cancel func())
		want func(error) bool
	}{
		"cancel": {func(_ *loam.Root, cancel func()) { cancel() }, func(err error) bool { return errors.Is(err, context.Canceled) }},
		"close":  {func(root *loam.Root, _ func()) { _ = root.Close() }, func(err error) bool { return errors.Is(err, loam.ErrClosed) }},
		"goexit": {func(*loam.Root, func()) { runtime.Goexit() }, func(err error) bool { return err == nil }},
		"panic": {func(*loam.Root, func()) { panic("oops") }, func(err error) bool {
			p, ok := errors.AsType[*loam.PanicError](err)
			return ok && p.Value == "oops"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			store := &memoryStore{name: "s"}
			var root *loam.Root
			root, folder := withPlugin(t, `
resource "test_object" "first" { name = "first" }
resource "test_object" "second" { name = test_object.first.id }
`, loam.Options{Store: store, OnEvent: func(e loam.Event) {
				if e.Op == "create" && e.Stage == "done" {
					c.end(root, cancel)
				}
			}})
			plan := planOf(t, root)
			var err error
			var caller sync.WaitGroup
			caller.Go(func() { _, err = root.Apply(ctx, plan) })
			caller.Wait()
			if !c.want(err) {
				t.Errorf("got the error %v", err)
			}
			must(t, root.Close())
			equal(t, store.holder, nil)
			equal(t, children(t), 0)
			next := open(t, folder, loam.Options{Env: pluginEnv(t), Store: store})
			equal(t, changes(t, planOf(t, next)), "test_object.second[create]")
		})
	}
}

func TestCloseStopsAProviderThatIsWaiting(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	store := &memoryStore{name: "s"}
	root, folder := withPlugin(t, `
data "test_lookup" "a" {
  name   = "a"
  faults = { data = "stall" }
}
`, loam.Options{Store: store})
	failed := make(chan error)
	go func() { failed <- got(root.Plan(t.Context(), loam.PlanOptions{})).err }()
	for calls := []byte(nil); !strings.Contains(string(calls), "start data a"); time.Sleep(10 * time.Millisecond) {
		calls, _ = os.ReadFile(filepath.Join(folder, "remote", "calls.log")) // which the provider has yet to make
	}
	must(t, root.Close())
	equal(t, store.holder, nil)
	equal(t, children(t), 0)
	equal(t, errors.Is(<-failed, loam.ErrClosed), true)
}

func TestAProviderThatCrashesIsAnError(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	root, _ := withPlugin(t, `
resource "test_object" "a" {
  name   = "a"
  faults = { create = "crash" }
}
`, loam.Options{})
	failure := cause[*loam.Error](t, got(root.Apply(t.Context(), planOf(t, root))).err)
	equal(t, failure.Diagnostics[0].Address, "test_object.a")
	equal(t, children(t), 0)
}

func TestACancelledContextBeginsNothing(t *testing.T) {
	root := open(t, copyOf(t, "testdata/network"), loam.Options{})
	plan := planOf(t, root)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, errors.Is(got(root.Apply(ctx, plan)).err, context.Canceled), true)
	got(root.Apply(t.Context(), plan)).must(t)
}

func TestTheProgramsLogIsLeftAlone(t *testing.T) {
	var logged strings.Builder
	logger := slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug}))
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(logger)
	root, _ := withPlugin(t, `resource "test_object" "a" { name = "a" }`, loam.Options{Env: []string{"TF_LOG=trace"}})
	converge(t, root)
	equal(t, slog.Default(), logger)
	equal(t, logged.String(), "")
}

// TestNoImportTakesOverTheProcess reads the source of each of loam's packages that a program gets with this one.
func TestNoImportTakesOverTheProcess(t *testing.T) {
	const files = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	listed := strings.Split(strings.TrimSpace(string(got(exec.Command("go", "list", "-deps", "-f", files, ".").Output()).must(t))), "\n")
	equal(t, len(listed) > 100, true)
	takeover := regexp.MustCompile(`\b(signal\.(Notify|Ignore|Reset)|debug\.Set|os\.(Exit|Chdir|Setenv)\(|fmt\.Print|log\.(Print|Fatal)|` +
		`logs\.Start\(|sys\.Current\(|runtime\.GOMAXPROCS\([^0])`)
	for _, name := range listed {
		if found := takeover.Find(got(os.ReadFile(name)).must(t)); found != nil {
			t.Errorf("%s has %s", name, found)
		}
	}
}

func TestNoInternalTypeIsExported(t *testing.T) {
	for _, name := range got(filepath.Glob("*.go")).must(t) {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file := got(parser.ParseFile(token.NewFileSet(), name, nil, 0)).must(t)
		internal := map[string]bool{}
		for _, spec := range file.Imports {
			path := strings.Trim(spec.Path.Value, `"`)
			internal[filepath.Base(path)] = strings.Contains(path, "/internal/")
		}
		ast.FileExports(file)
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.BlockStmt:
				return false
			case *ast.FuncDecl:
				return n.Recv == nil || receiverIsExported(n.Recv.List[0].Type)
			case *ast.SelectorExpr:
				if from, ok := n.X.(*ast.Ident); ok && internal[from.Name] {
					t.Errorf("%s exports %s.%s", name, from.Name, n.Sel.Name)
				}
			}
			return true
		})
	}
}

func receiverIsExported(receiver ast.Expr) bool {
	if pointer, ok := receiver.(*ast.StarExpr); ok {
		receiver = pointer.X
	}
	return receiver.(*ast.Ident).IsExported()
}

// children counts the processes that this one has started and not waited for. It knows of none but on Linux.
func children(t testing.TB) (count int) {
	for _, list := range got(filepath.Glob("/proc/self/task/*/children")).must(t) {
		pids, _ := os.ReadFile(list) // a thread may have ended
		count += len(strings.Fields(string(pids)))
	}
	return count
}
