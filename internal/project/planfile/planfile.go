// Package planfile saves a plan with all that is needed to show or apply it later.
//
// The file is a zip archive whose members are stored, not compressed: loam-plan.json (the format version, the backend
// and the modules), plan.bin (see fields.go), lock.hcl, spec, tfplan, and config/N for each source file.
package planfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// Version is the format that Write writes. Read reads it and every earlier one.
const Version = 2

const (
	manifestName = "loam-plan.json"
	planName     = "plan.bin"
	lockName     = "lock.hcl"
	specName     = "spec"
	// peerName is the member by which tools such as Infracost know a plan file. In the peers' files it is the plan.
	peerName = "tfplan"
	// peerNotice is that member in ours. No protocol buffer can start with a zero byte, so no peer takes it for a plan.
	peerNotice = "\x00This plan was saved by loam. Read it with `loam show`.\n"
	// maxSize is some ten times the file of a plan of 100,000 large instances.
	maxSize = 4 << 30
)

// ErrNotPlan is wrapped in the error for a file that is no plan file at all. It may be a state file.
var ErrNotPlan = errors.New("it is not a plan file")

// File is a saved plan.
type File struct {
	Plan *plan.Plan
	// Sources are the configuration's files, by the names that ranges give them.
	Sources map[string][]byte
	// Modules says where each module call was found.
	Modules map[addr.Module]Module
	// Lock is the dependency lock file, or nil.
	Lock    []byte
	Backend Backend
	// Spec is nil unless the plan was made from a Spec document.
	Spec *Spec
	// EnvDigest stands for the variables that loam.hcl gave the root.
	EnvDigest string
}

// Module is where a module call led.
type Module struct {
	Dir     string `json:"dir"`
	Source  string `json:"source,omitempty"`
	Version string `json:"version,omitempty"`
}

// Backend is where the state that was planned against lives.
type Backend struct {
	Type      string          `json:"type"`
	Config    json.RawMessage `json:"config,omitempty"`
	Workspace string          `json:"workspace"`
	// Withheld says that Config lacks credentials, which the folder that applies the plan has to give.
	Withheld bool `json:"withheld,omitempty"`
	// StateFile is the file that -state named, which holds whatever the folder's backend and workspace.
	StateFile string `json:"state_file,omitempty"`
}

// Spec is a Spec document.
type Spec struct {
	Name string
	Data []byte
}

type manifest struct {
	Version int                    `json:"version"`
	Backend Backend                `json:"backend"`
	Modules map[addr.Module]Module `json:"modules,omitempty"`
	// Sources names the members config/0, config/1 and so on, which keeps paths such as ../m out of the archive.
	Sources   []string `json:"sources,omitempty"`
	Spec      string   `json:"spec,omitempty"`
	EnvDigest string   `json:"env_digest,omitempty"`
}

// Write saves a plan's file where only its owner can read it.
func Write(env sys.Env, path string, data []byte) error {
	if err := sys.Named(path, writePrivate(env.Path(path), data)); err != nil {
		return fmt.Errorf("cannot save the plan to %s: %w", path, err)
	}
	return nil
}

// writePrivate writes in place, since the path may be a device or a pipe.
func writePrivate(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() && info.Mode().Perm() != 0o600 {
		err = file.Chmod(0o600)
	}
	if err == nil {
		_, err = file.Write(data)
	}
	return errors.Join(err, file.Close())
}

// Read gives the content of a file that may be a plan.
func Read(env sys.Env, path string) ([]byte, error) {
	if info, err := env.Stat(path); err == nil && info.Size() > maxSize {
		return nil, fmt.Errorf("cannot read %s: it is larger than %d GB", path, maxSize>>30)
	}
	return env.ReadFile(path)
}

// Encode gives the bytes of the file.
func Encode(f *File) ([]byte, error) {
	m := manifest{Version: Version, Backend: f.Backend, Modules: f.Modules, Sources: slices.Sorted(maps.Keys(f.Sources))}
	m.EnvDigest = f.EnvDigest
	body, err := encodePlan(f.Plan)
	if err != nil {
		return nil, err
	}
	members := map[string][]byte{planName: body, peerName: []byte(peerNotice)}
	if f.Lock != nil {
		members[lockName] = f.Lock
	}
	if f.Spec != nil {
		m.Spec = f.Spec.Name
		members[specName] = f.Spec.Data
	}
	for i, name := range m.Sources {
		members[sourceName(i)] = f.Sources[name]
	}
	members[manifestName], err = json.Marshal(m)
	if err != nil {
		return nil, err
	}
	return pack(members)
}

func sourceName(i int) string { return "config/" + strconv.Itoa(i) }

// Decode reads what Encode gave.
func Decode(data []byte) (*File, error) {
	members, err := unpack(data)
	if err != nil {
		return nil, err
	}
	if members[estateName] != nil {
		return nil, ErrEstate
	}
	var m manifest
	err = json.Unmarshal(members[manifestName], &m)
	if m.Version > Version {
		return nil, fmt.Errorf("it is in plan format %d, and this loam reads up to %d; use the loam that made it, or plan again",
			m.Version, Version)
	}
	if err != nil {
		return nil, damaged(err)
	}
	f := &File{Sources: make(map[string][]byte, len(m.Sources)), Modules: m.Modules, Lock: members[lockName], Backend: m.Backend}
	f.EnvDigest = m.EnvDigest
	for i, name := range m.Sources {
		f.Sources[name] = members[sourceName(i)]
		if f.Sources[name] == nil {
			return nil, damaged(errors.New("a source file is missing"))
		}
	}
	if document, ok := members[specName]; ok {
		f.Spec = &Spec{m.Spec, document}
	}
	f.Plan, err = decodePlan(members[planName], m.Version)
	if errors.Is(err, errUnknownField) {
		return nil, fmt.Errorf("%w; use the loam that made it, or plan again", err)
	}
	if err != nil {
		return nil, damaged(err)
	}
	return f, nil
}

func damaged(err error) error { return fmt.Errorf("the plan file is damaged (%w); plan again", err) }
