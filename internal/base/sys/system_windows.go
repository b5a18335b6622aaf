package sys

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
)

// quoteForShell hands the command of `cmd /C` over as it was written. Go would put a backslash before each quote in it,
// which cmd does not take out again. With /S, cmd removes the outermost pair of quotes and no other.
func quoteForShell(cmd *exec.Cmd) {
	last := len(cmd.Args) - 1
	program := strings.TrimSuffix(strings.ToLower(filepath.Base(cmd.Path)), ".exe")
	if program != "cmd" || last < 2 || !strings.EqualFold(cmd.Args[last-1], "/C") {
		return
	}
	command := strings.TrimSpace(cmd.Args[last])
	uncontinued := strings.NewReplacer("^\r\n", "", "^\n", "").Replace(command)
	if strings.Contains(uncontinued, "\n") {
		cmd.Err = errors.New("cmd would run only the first line of the command; join the lines with &&, or put them in a script")
		return
	}
	// cmd reads its own command line, where a slash in its path would start a switch.
	words := slices.Concat([]string{filepath.FromSlash(cmd.Args[0])}, cmd.Args[1:last-1], []string{"/S", "/C"})
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: windows.ComposeCommandLine(words) + ` "` + command + `"`}
}

// WithEscapes has the console obey the sequences for colour and the cursor, which it would otherwise print.
// Where it cannot, the surroundings that come back ask for neither.
func (e Env) WithEscapes() (_ Env, restore func()) {
	var undo []func()
	for _, stream := range []io.Writer{e.Stdout, e.Stderr} {
		file, ok := stream.(*os.File)
		if !ok {
			continue
		}
		console := windows.Handle(file.Fd())
		var mode uint32
		if windows.GetConsoleMode(console, &mode) != nil {
			continue // a file or a pipe
		}
		err := windows.SetConsoleMode(console, mode|windows.ENABLE_PROCESSED_OUTPUT|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
		if err != nil {
			e = e.With("NO_COLOR=1", "TERM=dumb")
			continue
		}
		undo = append(undo, func() { _ = windows.SetConsoleMode(console, mode) })
	}
	return e, func() {
		for _, step := range slices.Backward(undo) { // the two streams may be one console
			step()
		}
	}
}

// ReaderGone reports whether a write failed because the other end of its pipe has been closed.
func ReaderGone(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}

// Unwritable reports whether a write failed for want of a right, or on a volume that is only for reading.
func Unwritable(err error) bool {
	return errors.Is(err, os.ErrPermission) || errors.Is(err, windows.ERROR_WRITE_PROTECT)
}

// OpenToSync opens a folder so that it can be synced, which takes the right to write.
func OpenToSync(dir string) (*os.File, error) {
	return os.OpenFile(dir, os.O_WRONLY|windows.O_FILE_FLAG_BACKUP_SEMANTICS, 0)
}
