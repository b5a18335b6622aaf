package sys

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestVariables(t *testing.T) {
	base := Env{}.With("A=1", "A_B=x=y", "A0=", "B=old")
	env := base.With("B=new")
	for name, want := range map[string]string{"A": "1", "A_B": "x=y", "A0": "", "B": "new", "C": "", "": ""} {
		if got := env.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if base.Get("B") != "old" || env.Get("A0", "A") != "1" {
		t.Errorf("got %v and %v", base.Environ(), env.Environ())
	}
	t.Setenv("LOAM_SAME", "1")
	t.Setenv("LOAM_PROCESS", "1")
	got := Env{}.With("LOAM_SAME=1", "LOAM_OWN=1").Differing("LOAM_S", "LOAM_P", "LOAM_O")
	if !slices.Equal(got, []string{"LOAM_OWN", "LOAM_PROCESS"}) {
		t.Errorf("%v differ", got)
	}
}

func TestFilesAndCommandsAreOfTheFolder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	env := Env{Dir: t.TempDir()}.With("PATH=/bin:/usr/bin", "WORD=here")
	if err := env.Command(t.Context(), "sh", "-c", "echo $WORD$HOME > note").Run(); err != nil {
		t.Fatal(err)
	}
	if data, err := env.ReadFile("note"); string(data) != "here\n" {
		t.Errorf("read %q: %v", data, err)
	}
	if _, err := env.ReadFile("absent"); err == nil || !strings.HasPrefix(err.Error(), "open absent:") {
		t.Error(err)
	}
	if err := env.With("PATH=").Command(t.Context(), "sh").Run(); !errors.Is(err, exec.ErrNotFound) {
		t.Error(err)
	}
}

func TestTextIsReadWhateverItsMark(t *testing.T) {
	env := Env{Dir: t.TempDir()}
	for _, saved := range []string{"ab", "\ufeffab", "\xff\xfea\x00b\x00", "\xfe\xff\x00a\x00b"} {
		if err := os.WriteFile(env.Path("text"), []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if text, err := env.ReadText("text"); string(text) != "ab" {
			t.Errorf("%q is read as %q: %v", saved, text, err)
		}
	}
}
