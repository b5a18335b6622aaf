// Package logs sends loam's own log and its providers' where TF_LOG and its kin say.
package logs

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/loam-iac/loam/internal/base/sys"
)

const (
	levelTrace = slog.LevelDebug - 4
	levelOff   = slog.LevelError + 4
)

var levels = map[string]slog.Level{
	"": levelOff, "OFF": levelOff, "ERROR": slog.LevelError, "WARN": slog.LevelWarn, "INFO": slog.LevelInfo, "DEBUG": slog.LevelDebug,
}

// level reads a variable, or else TF_LOG. As in the peers, any other word than a level's name asks for everything.
func level(env sys.Env, variable string) slog.Level {
	if l, named := levels[strings.ToUpper(env.Get(variable, "TF_LOG"))]; named {
		return l
	}
	return levelTrace
}

// logFile is opened for each write, since a provider's last lines can come after its run, which must leave no file open.
type logFile string

func (path logFile) Write(data []byte) (int, error) {
	file, err := os.OpenFile(string(path), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(data)
	return n, cmp.Or(err, file.Close())
}

func destination(env sys.Env) io.Writer {
	if path := env.Get("TF_LOG_PATH"); path != "" {
		return logFile(env.Path(path))
	}
	return cmp.Or(env.Stderr, io.Discard)
}

var started atomic.Bool

// Core is loam's own log. It is silent until Start, since in a program that imports loam the default logger is that program's.
func Core() *slog.Logger {
	if started.Load() {
		return slog.Default()
	}
	return slog.New(slog.DiscardHandler)
}

// Start sets slog's default logger, which is the whole process's.
// Give that addresses and names, and never a value or a command line.
func Start(env sys.Env) error {
	options := &slog.HandlerOptions{Level: level(env, "TF_LOG_CORE")}
	if options.Level == levelOff && !FromProviders(env) {
		slog.SetDefault(slog.New(slog.DiscardHandler))
		return nil
	}
	out, err := openOwn(env)
	var handler slog.Handler = slog.NewTextHandler(out, options)
	if strings.EqualFold(env.Get("TF_LOG"), "json") {
		handler = slog.NewJSONHandler(out, options)
	}
	slog.SetDefault(slog.New(handler))
	started.Store(true)
	return err
}

// openOwn keeps a file open until the process ends. The reader of a named pipe would else meet its end after one line.
func openOwn(env sys.Env) (io.Writer, error) {
	path := env.Get("TF_LOG_PATH")
	if path == "" {
		return destination(env), nil
	}
	file, err := os.OpenFile(env.Path(path), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return io.Discard, fmt.Errorf("TF_LOG_PATH cannot be used: %w", sys.Named(path, err))
	}
	return file, nil
}

// FromProviders reports whether anything that providers log is wanted.
func FromProviders(env sys.Env) bool { return level(env, "TF_LOG_PROVIDER") != levelOff }

// Provider takes one provider's standard error, and passes on the lines of the levels that are wanted.
func Provider(env sys.Env) io.Writer {
	if !FromProviders(env) {
		return io.Discard
	}
	return &filter{out: destination(env), least: level(env, "TF_LOG_PROVIDER")}
}

type filter struct {
	out     io.Writer
	least   slog.Level
	partial []byte
}

const longestLine = 1 << 20

var levelTag = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:"@level":"|\[)(trace|debug|info|warn|error)["\]]`)
})

// Write never fails: a log that cannot be written must not stall the provider.
func (f *filter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		f.partial = append(f.partial, piece...)
		if !bytes.HasSuffix(piece, []byte("\n")) && len(f.partial) < longestLine {
			continue
		}
		if levelOf(f.partial) >= f.least {
			_, _ = f.out.Write(f.partial)
		}
		f.partial = f.partial[:0]
	}
	return len(data), nil
}

// levelOf takes a line with no tag for debugging output.
func levelOf(line []byte) slog.Level {
	tag := levelTag().FindSubmatch(line)
	if tag == nil {
		return slog.LevelDebug
	}
	if l, named := levels[strings.ToUpper(string(tag[1]))]; named {
		return l
	}
	return levelTrace
}
