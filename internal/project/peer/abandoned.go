package peer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/filelock"
)

const (
	folderPrefix = "loam-compare-"
	ownerFile    = "owner"
	// unclaimedFor is how long a folder with no owner is left alone, as its maker may be about to claim it.
	unclaimedFor = time.Hour
)

// claim marks a folder as in use until the file is closed or the process ends. The file is empty until it is locked.
func claim(top string) (*os.File, error) {
	f, _, err := filelock.Open(filepath.Join(top, ownerFile))
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintln(f, os.Getpid())
	if err != nil {
		return nil, errors.Join(err, filelock.Close(f))
	}
	return f, nil
}

// removeAbandoned removes the copies that this user's killed runs have left.
func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent) // a folder that cannot be listed may still be written
	for _, e := range entries {
		top := filepath.Join(parent, e.Name())
		if isCopyName(e.Name()) && sys.IsPrivate(top) && isAbandoned(top) {
			_ = os.RemoveAll(top) // the next run tries again
		}
	}
}

func isCopyName(name string) bool {
	number, named := strings.CutPrefix(name, folderPrefix)
	return named && number != "" && strings.Trim(number, "0123456789") == ""
}

func isAbandoned(top string) bool {
	owner := filepath.Join(top, ownerFile)
	if info, err := os.Stat(owner); err == nil && info.Size() > 0 {
		return !filelock.Held(owner)
	}
	info, err := os.Stat(top)
	return err == nil && time.Since(info.ModTime()) > unclaimedFor
}
