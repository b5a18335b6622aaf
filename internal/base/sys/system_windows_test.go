package sys

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/windows"
)

func TestARootedPathIsOnTheRunsDrive(t *testing.T) {
	env := Env{Dir: `Q:\work`}
	for path, want := range map[string]string{
		`\vars`: `Q:\vars`, `/vars`: `Q:/vars`, `vars`: `Q:\work\vars`, `C:\vars`: `C:\vars`, `\\host\share\vars`: `\\host\share\vars`,
	} {
		got := env.Path(path)
		if got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}

func TestTheConsoleObeysEscapesDuringARun(t *testing.T) {
	if os.Getenv("AT_OWN_CONSOLE") == "" {
		again := exec.Command(os.Args[0], "-test.run="+t.Name())
		again.Env = append(os.Environ(), "AT_OWN_CONSOLE=1")
		again.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
		out, err := again.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	console, err := os.OpenFile("CONOUT$", os.O_RDWR, 0)
	if err == nil {
		err = windows.SetConsoleMode(windows.Handle(console.Fd()), windows.ENABLE_PROCESSED_OUTPUT)
	}
	if err != nil {
		t.Fatal(err)
	}
	obeys := func() bool {
		var mode uint32
		err := windows.GetConsoleMode(windows.Handle(console.Fd()), &mode)
		return err == nil && mode&windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING != 0
	}
	_, restore := Env{Stdout: console, Stderr: console}.WithEscapes()
	if !obeys() {
		t.Error("the console would print the sequences")
	}
	restore()
	if obeys() {
		t.Error("the console was not left as it was")
	}
}

func TestAClosedPipeIsAReaderGone(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	_ = r.Close()
	_, err = w.WriteString("more")
	if !ReaderGone(err) {
		t.Errorf("the write gave %v", err)
	}
}

func TestAFolderCanBeSynced(t *testing.T) {
	dir, err := OpenToSync(t.TempDir())
	if err == nil {
		defer dir.Close()
		err = dir.Sync()
	}
	if err != nil {
		t.Error(err)
	}
}
