package unpack

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestTarStaysInItsFolder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs the right to make symbolic links")
	}
	link := func(name, target string) tar.Header {
		return tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
	}
	for name, entries := range map[string][]tar.Header{
		"sound":         {{Name: "./"}, {Name: "./a/"}, {Name: "./a/b"}, link("a/c", "../a/b")},
		"parent":        {{Name: "../x"}},
		"link":          {link("a", ".."), link("b", "/etc"), {Name: "c", Linkname: "a", Typeflag: tar.TypeLink}},
		"hard link":     {{Name: "b", Linkname: "../in", Typeflag: tar.TypeLink}},
		"chain":         {link("a", "."), link("b", "a/..")},
		"through chain": {link("a", "."), link("b", "a/.."), {Name: "b/x"}},
	} {
		var buf bytes.Buffer
		w := tar.NewWriter(&buf)
		for _, h := range entries {
			if err := w.WriteHeader(&h); err != nil {
				t.Fatal(err)
			}
		}
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "in"), buf.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		err := Archive(filepath.Join(dir, "in"), "tar", filepath.Join(dir, "out"))
		if beside, _ := os.ReadDir(dir); (err != nil) != (name == "parent" || name == "through chain") || len(beside) != 2 {
			t.Errorf("%s: got %v, and %v", name, err, beside)
		}
		if _, absent := os.Lstat(filepath.Join(dir, "out", "b")); err == nil && absent == nil {
			t.Errorf("%s: a link leads outside", name)
		}
	}
}
