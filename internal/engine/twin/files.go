package twin

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/provider/schema"
)

const outputPath = "output_path"

// File is the name by which Path knows the file at a path.
func (f Folder) File(path string) string { return physical(sys.Env{Dir: string(f)}.Path(path)) }

// fileArgument names the argument that holds the path of an object which is a file. It is empty for any other.
func fileArgument(sch *schema.Resource) string {
	for _, name := range []string{"filename", outputPath} {
		if a := sch.Block.Attributes[name]; a != nil && a.Required {
			return name
		}
	}
	return ""
}

// OnDisk reports whether there is something at a Path.
func OnDisk(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Output is the path to which a data source with some configuration writes. It is empty if there is none, or it is not known.
func Output(config cty.Value) string {
	path, _ := text(config, outputPath)
	return path
}

// HasOutput reports whether a data source or resource writes a file whenever it is read.
func HasOutput(sch *schema.Resource) bool { return sch != nil && fileArgument(sch) == outputPath }

// HoldsOtherThanArchive reports whether the file at a Path has content, and is neither a zip nor a gzip.
func HoldsOtherThanArchive(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 2)
	n, _ := file.Read(start)
	return n > 0 && string(start) != "PK" && string(start) != "\x1f\x8b"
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

// Linked has, for each of some paths that is a hard or symbolic link to one of others, that other.
func Linked(paths, others []string) map[string]string {
	type stamp struct{ size, modified int64 }
	type file struct {
		path string
		info os.FileInfo
	}
	stampOf := func(info os.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }
	alike := map[stamp][]file{}
	for _, path := range others {
		if info, err := os.Stat(path); err == nil {
			alike[stampOf(info)] = append(alike[stampOf(info)], file{path, info})
		}
	}
	linked := map[string]string{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		for _, other := range alike[stampOf(info)] {
			if other.path != path && os.SameFile(info, other.info) {
				linked[path] = other.path
			}
		}
	}
	return linked
}
