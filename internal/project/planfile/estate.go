package planfile

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/loam-iac/loam/internal/engine/plan"
)

// EstateVersion is the format of a plan of several roots: an archive of loam-estate.json, which is never encrypted,
// and of roots/N, each the plan file of one root.
const EstateVersion = 1

const estateName = "loam-estate.json"

// ErrEstate is the answer to reading a plan of several roots as that of one.
var ErrEstate = errors.New("it is a plan of several roots")

// Estate is a saved plan of several roots.
type Estate struct {
	Version int `json:"version"`
	// Roots are in the order that they are applied in.
	Roots     []Root         `json:"roots"`
	LeftOut   []string       `json:"left_out,omitempty"`
	Unchecked []string       `json:"unchecked,omitempty"`
	Messages  []plan.Message `json:"messages,omitempty"`
}

// Root is one part of an Estate. Roots are named by their paths.
type Root struct {
	Path string `json:"path"`
	// After are applied before it. Reads are all whose outputs it reads, or did when it was last applied.
	After []string `json:"after,omitempty"`
	Reads []string `json:"reads,omitempty"`
	// Loops are those of Reads that are applied after it, so that it has their stored outputs.
	Loops []string `json:"loops,omitempty"`
	// ReadersLeftOut read it, directly or not, and are not in the plan, so its deletes do not wait for them.
	ReadersLeftOut []string `json:"readers_left_out,omitempty"`
	// A root has no plan if it has Errors, or if another that it must wait for has none.
	Errors    []plan.Message `json:"errors,omitempty"`
	BlockedBy string         `json:"blocked_by,omitempty"`
	File      []byte         `json:"-"`
}

// Planned reports whether the root has a plan.
func (r Root) Planned() bool { return len(r.Errors) == 0 && r.BlockedBy == "" }

func rootName(i int) string { return "roots/" + strconv.Itoa(i) }

// EncodeEstate gives the bytes of the file.
func EncodeEstate(e Estate) ([]byte, error) {
	e.Version = EstateVersion
	manifest, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	members := map[string][]byte{estateName: manifest, peerName: []byte(peerNotice)}
	for i, root := range e.Roots {
		if root.Planned() {
			members[rootName(i)] = root.File
		}
	}
	return pack(members)
}

// IsEstate reports whether a file is a plan of several roots.
func IsEstate(data []byte) bool {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	return err == nil && slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == estateName })
}

// DecodeEstate reads what EncodeEstate gave.
func DecodeEstate(data []byte) (Estate, error) {
	var e Estate
	members, err := unpack(data)
	if err != nil {
		return e, err
	}
	err = json.Unmarshal(members[estateName], &e)
	if e.Version > EstateVersion {
		return e, fmt.Errorf("it is in estate format %d, and this loam reads up to %d; use the loam that made it, or plan again",
			e.Version, EstateVersion)
	}
	if err != nil {
		return e, damaged(err)
	}
	earlier := map[string]bool{}
	for i := range e.Roots {
		root := &e.Roots[i]
		root.File = members[rootName(i)]
		switch {
		case !fs.ValidPath(root.Path) || earlier[root.Path]:
			return e, damaged(fmt.Errorf("%.80q cannot be the path of a root", root.Path))
		case root.Planned() && root.File == nil:
			return e, damaged(errors.New("the plan of a root is missing"))
		case slices.ContainsFunc(root.After, func(path string) bool { return !earlier[path] }):
			return e, damaged(errors.New("its roots are out of order"))
		}
		earlier[root.Path] = true
	}
	return e, nil
}
