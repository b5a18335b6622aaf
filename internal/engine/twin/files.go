package twin

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/sys"
)

// File is the name by which Path knows the file at a path.
func (f Folder) File(path string) string { return physical(sys.Env{Dir: string(f)}.Path(path)) }

// OnDisk reports whether there is something at a Path.
func OnDisk(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Output is the path to which a data source with some configuration writes. It is empty if there is none, or it is not known.
func Output(config cty.Value) string {
	path, _ := text(config, "output_path")
	return path
}

// physical is one name for a file that several paths reach. Its folder may not exist yet. A link in the last place stands
// for itself, since a delete does not follow that.
func physical(path string) string {
	folder, base := filepath.Split(filepath.FromSlash(path))
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		return filepath.Join(resolved, base)
	}
	above := strings.TrimRight(folder, string(filepath.Separator))
	if above == filepath.VolumeName(folder) {
		return filepath.Clean(path)
	}
	return filepath.Join(physical(above), base)
}
