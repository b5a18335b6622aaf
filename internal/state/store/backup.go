package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/bom"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
)

// baseText is the state that the run started from. Its text is too large to keep through a run, so the file is read
// anew. Should someone have changed that meanwhile, the backup must still hold what it did.
func (s *Store) baseText() []byte {
	ctx, cancel := s.call(s.saved.size)
	defer cancel()
	content, _ := s.slot.Read(ctx)
	if plain, _, _ := s.opts.Encryption.Open(bom.Trim(content.Data)); hash(plain) == s.saved.baseHash() {
		return plain
	}
	return state.Encode(s.saved.state)
}

// backUp seals the text anew, so that turning encryption on leaves no plain copy.
func (s *Store) backUp(plain func() []byte) error {
	env, path := s.opts.Env, s.opts.Backup
	if s.file != nil {
		env, path = s.file.Env(), s.file.BackupPath()
	}
	if path == "" {
		return nil
	}
	sealed, err := s.opts.Encryption.Seal(plain())
	if err == nil {
		err = durable.ReplaceLazily(env, path, sealed)
	}
	if err != nil {
		return fmt.Errorf("cannot write the backup: %w", err)
	}
	return nil
}

// goodBackup is the path of a backup that may record objects, or empty.
func goodBackup(slot backend.Slot, cipher Cipher) string {
	file, ok := slot.(backend.File)
	if !ok {
		return ""
	}
	// Commands differ in where they put backups, but the usual place is evidence for all of them.
	for _, path := range []string{file.BackupPath(), file.Path() + ".backup"} {
		raw, _ := file.Env().ReadFile(path)
		if found, err := parseStored(raw, cipher); err != nil || found.state != nil && len(found.state.Objects) > 0 {
			return path
		}
	}
	return ""
}

// backups are the files beside a local state that hold earlier ones, under the names that loam and the peers give them.
func (s *Store) backups() (paths []string) {
	if s.file == nil {
		return nil
	}
	dir, name := filepath.Split(s.file.Path())
	isBackup := regexp.MustCompile(`^` + regexp.QuoteMeta(name) + `(\.\d+)?\.backup$`)
	entries, _ := s.file.Env().ReadDir(cmp.Or(dir, ".")) // what cannot be listed cannot be changed either
	for _, e := range entries {
		if isBackup.MatchString(e.Name()) && !e.IsDir() {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}

// resealBackups leaves only those that have a key which is no longer given.
func (s *Store) resealBackups() hcl.Diagnostics {
	var failures []error
	for _, path := range s.backups() {
		data, err := s.file.Env().ReadFile(path)
		if err != nil || len(data) == 0 {
			failures = append(failures, err)
			continue
		}
		plain, _, err := s.opts.Encryption.Open(bom.Trim(data))
		if err != nil {
			plain = data
			_, err = state.Decode(plain)
		}
		if err != nil {
			continue
		}
		sealed, err := s.opts.Encryption.Seal(plain)
		if err == nil && !bytes.Equal(sealed, data) {
			err = durable.Replace(s.file.Env(), path, sealed)
		}
		failures = append(failures, err)
	}
	if err := errors.Join(failures...); err != nil {
		return diag.Warning(nil, "Backups are still readable the old way", "They could not be sealed anew, so delete them: %s.", err)
	}
	return nil
}

func (s *Store) removeBackups() (removed int, _ error) {
	for _, path := range s.backups() {
		if err := durable.Remove(s.file.Env(), path); err != nil {
			return removed, err
		}
		removed++
	}
	return removed, nil
}
