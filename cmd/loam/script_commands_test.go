package main

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

var scriptCommands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	"usetest":  useTest,
	"status":   status,
	"inorder":  inOrder,
	"await":    await,
	"nowhere":  nowhere,
	"holds":    holds,
	"example":  addExample,
	"checkout": checkout,
	"faulty":   faulty,
}

// faulty serves one state at $STATE_URL. While the file .hang exists it never answers, and writes .asked. While .refuse
// exists it takes no write.
func faulty(ts *testscript.TestScript, _ bool, _ []string) {
	dir := ts.MkAbs(".")
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case exists(".hang"):
			_ = os.WriteFile(filepath.Join(dir, ".asked"), []byte(r.Method), 0o644) // the script awaits it
			<-r.Context().Done()
		case r.Method == http.MethodGet:
			http.ServeFile(w, r, filepath.Join(dir, ".served"))
		case exists(".refuse"):
			w.WriteHeader(http.StatusForbidden)
		default:
			data, err := io.ReadAll(r.Body)
			if err != nil || os.WriteFile(filepath.Join(dir, ".served"), data, 0o644) != nil {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}
	}))
	ts.Defer(server.Close)
	ts.Setenv("STATE_URL", server.URL+"/state")
}

// status N COMMAND... runs a command that must exit with N.
func status(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	if exit := (*exec.ExitError)(nil); errors.As(ts.Exec(args[1], args[2:]...), &exit) {
		got = exit.ExitCode()
	}
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

// inorder FILE PATTERN... finds each pattern on a later line than the one before.
func inOrder(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	lines := strings.Split(text, "\n")
	for _, pattern := range args[1:] {
		at := slices.IndexFunc(lines, regexp.MustCompile(pattern).MatchString)
		if at < 0 {
			ts.Fatalf("no %q after the patterns before it in:\n%s", pattern, text)
		}
		lines = lines[at+1:]
	}
}

// holds FILE PART finds the whole text of one file in another.
func holds(ts *testscript.TestScript, _ bool, args []string) {
	if text, part := ts.ReadFile(args[0]), ts.ReadFile(args[1]); !strings.Contains(text, part) {
		ts.Fatalf("no\n%s\nin\n%s", part, text)
	}
}

// await FILE PATTERN waits until a file matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[1])
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if data, _ := os.ReadFile(ts.MkAbs(args[0])); pattern.Match(data) {
			return
		}
	}
	ts.Fatalf("%s never matched %q", args[0], args[1])
}

// gunzipped is the data itself unless that is compressed.
func gunzipped(data []byte) []byte {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return data
	}
	plain, _ := io.ReadAll(r) // a first piece gives what it has
	return plain
}

// nowhere TEXT [SKIP...] fails if any file at or below the current folder holds the text, also when it is compressed.
// Negated, it fails if none does.
func nowhere(ts *testscript.TestScript, neg bool, args []string) {
	var holders []string
	ts.Check(filepath.WalkDir(ts.MkAbs("."), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains(args[1:], entry.Name()) {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() || slices.Contains(args[1:], entry.Name()) {
			return err
		}
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil // a run in the background has renamed it
		}
		if archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data))); err == nil {
			for _, member := range archive.File {
				r, err := member.Open()
				ts.Check(err)
				unpacked, err := io.ReadAll(r)
				ts.Check(err)
				data = append(slices.Clip(data), unpacked...)
			}
		}
		if bytes.Contains(gunzipped(data), []byte(args[0])) {
			holders = append(holders, path)
		}
		return err
	}))
	if (holders != nil) != neg {
		ts.Fatalf("%q is in %q", args[0], holders)
	}
}
