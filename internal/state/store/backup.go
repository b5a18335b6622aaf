package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/bom"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/history"
)

// baseText is the state that the run started from. Its text is as a rule too large to keep through a run, so the file is read
// anew. Should someone have changed that meanwhile, the backup must still hold what it did.
func (s *Store) baseText() []byte {
	if s.saved.baseText != nil {
		return s.saved.baseText
	}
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
	text := plain()
	sealed, err := s.opts.Encryption.Seal(text)
	if err == nil && s.file != nil {
		err = SpareBackup(s.file, s.opts.Encryption, text)
	}
	if err == nil {
		err = durable.ReplaceLazily(env, path, sealed)
	}
	if err != nil {
		return fmt.Errorf("cannot write the backup: %w", err)
	}
	return nil
}

// backUpAsAsked comes before an edit is journaled, since the next run would finish one that had failed for want of its backup.
func (s *Store) backUpAsAsked() error {
	s.saving.Lock()
	defer s.saving.Unlock()
	if s.opts.Backup == "" || !s.opts.Write || !s.saved.unbacked {
		return nil
	}
	if err := s.backUp(s.baseText); err != nil {
		return fmt.Errorf("%w.\n\nThis state is as it was. Run the command again with another file for the backup", err)
	}
	s.saved.unbacked = false
	s.saved.baseText = nil
	return nil
}

// SpareBackup comes before a file's usual backup is replaced by the state next. If that has not come from the backup, as
// when an older state was put back, the backup is saved under a name of its own.
func SpareBackup(file backend.File, cipher Cipher, next []byte) error {
	env, path := file.Env(), file.Path()+".backup"
	if file.BackupPath() != path {
		return nil
	}
	held := markOfFile(env.Path(path))
	if held.Lineage == "" || markOfText(next).Covers(held) {
		return nil
	}
	data, err := env.ReadFile(path)
	if err != nil {
		return err
	}
	if plain := openCopy(data, cipher); plain != nil {
		if s, err := state.Decode(plain); err == nil && s.Empty() {
			return nil
		}
		data, err = cipher.Seal(plain)
		if err != nil {
			return err
		}
	}
	return saveStamped(env, file.Path(), data)
}

// saveStamped writes a backup of the file at a path, under a name that no other has.
func saveStamped(env sys.Env, path string, data []byte) error {
	for stamp := time.Now().Unix(); ; stamp++ {
		name := fmt.Sprintf("%s.%d.backup", path, stamp)
		if _, err := env.Stat(name); err != nil {
			return durable.Replace(env, name, data)
		}
	}
}

// spareErrored comes before the file of an earlier failed write is replaced by the state next. That may be another
// workspace's, or have lost its journal, so it is saved unless next has all its objects.
func (s *Store) spareErrored(next *state.State) error {
	data, err := s.opts.Env.ReadFile(s.erroredName())
	if err != nil {
		return nil //nolint:nilerr // as a rule there is none
	}
	earlier, err := state.Decode(openCopy(data, s.opts.Encryption))
	lacks := func(u state.Update) bool {
		return !history.SameObject(next.Objects[u.Addr], u.Object)
	}
	if err == nil && earlier != nil && earlier.Lineage == next.Lineage && !slices.ContainsFunc(earlier.Records(), lacks) {
		return nil
	}
	return saveStamped(s.opts.Env, s.erroredName(), data)
}

func markOfText(text []byte) history.Mark {
	lineage, serial := SerialOf(braced(bom.Trim(text)))
	return history.Mark{Lineage: lineage, Serial: serial}
}

// markOfFile is zero for a file that cannot be read, or does not say.
func markOfFile(path string) history.Mark {
	const headingSize = 64 << 10
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return history.Mark{}
	}
	file, err := os.Open(path)
	if err != nil {
		return history.Mark{}
	}
	defer func() { _ = file.Close() }() // it was only read
	head, _ := io.ReadAll(io.LimitReader(file, headingSize))
	return markOfText(head)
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

// backupsOf lists the files beside a state's that hold earlier ones, under the names that loam and the peers give them.
func backupsOf(env sys.Env, path string) (paths []string) {
	dir, name := filepath.Split(env.Path(path))
	isBackup := regexp.MustCompile(`^` + regexp.QuoteMeta(name) + `(\.\d+)?\.backup$`)
	entries, _ := os.ReadDir(cmp.Or(dir, ".")) // what cannot be listed cannot be changed either
	for _, e := range entries {
		if isBackup.MatchString(e.Name()) && !e.IsDir() {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}

// OverwrittenName begins the names of the files in which a migration saves a state that it overwrites.
func OverwrittenName(workspace string) string { return workspace + ".overwritten.tfstate" }

// backups are those of a local state, those that migrations have saved of the workspace, and those of this lineage that
// are left from before the folder had a backend.
func (s *Store) backups() (paths []string) {
	if s.file != nil {
		paths = backupsOf(s.file.Env(), s.file.Path())
	}
	if s.opts.History == nil || s.opts.History.Former == "" {
		return paths
	}
	paths = append(paths, backupsOf(s.opts.Env, OverwrittenName(s.opts.Workspace))...)
	for _, path := range backupsOf(s.opts.Env, s.opts.History.Former) {
		if slices.Contains(paths, path) {
			continue
		}
		plain, _ := s.readBackup(path) // what cannot be read is not known to be of this state
		if held, err := state.Decode(plain); err == nil && held.Lineage == s.lineage {
			paths = append(paths, path)
		}
	}
	return paths
}

// rescues are the files in which runs have saved this state when they could not store it. No prune takes those.
func (s *Store) rescues() []string {
	paths := slices.Concat(backupsOf(s.opts.Env, s.erroredName()), []string{s.opts.Env.Path(s.erroredName())}, s.rescuedFiles())
	return slices.DeleteFunc(paths, func(path string) bool { return s.lineage == "" || markOfFile(path).Lineage != s.lineage })
}

// readBackup takes a plain state even where the settings do not. It gives nil for a key that is no longer given.
func (s *Store) readBackup(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return openCopy(data, s.opts.Encryption), nil
}

func openCopy(data []byte, cipher Cipher) []byte {
	data = bom.Trim(data)
	if plain, _, err := cipher.Open(data); err == nil {
		return plain
	}
	if _, err := state.Decode(data); err == nil {
		return data
	}
	return nil
}

// formerHistory is the history of this state that is left from before the folder had a backend, or nil.
func (s *Store) formerHistory() *history.Book {
	h := s.opts.History
	if h == nil || h.FormerRoom == nil || s.lineage == "" {
		return nil
	}
	if s.file != nil && durable.RealPath(s.opts.Env, h.Former) == s.file.Identity() {
		return nil
	}
	book := history.NewBook(h.FormerRoom, history.TakingPlain{Cipher: s.opts.Encryption}, nil)
	if book.Load(s.ctx) != nil || !book.IsOf(s.lineage) {
		return nil // what cannot be read is not known to be of this state
	}
	return book
}

// reseal leaves a file as it is if read gives nothing.
func (s *Store) reseal(path string, read func(string) ([]byte, error)) error {
	text, err := read(path)
	if err != nil || len(text) == 0 {
		return err
	}
	sealed, err := s.opts.Encryption.Seal(text)
	if err != nil {
		return err
	}
	return durable.Replace(s.opts.Env, path, sealed)
}

func (s *Store) resealBackups() hcl.Diagnostics {
	var failures []error
	for _, path := range slices.Concat(s.backups(), s.rescues()) {
		failures = append(failures, s.reseal(path, s.readBackup))
	}
	for _, path := range s.damagedCopies() {
		failures = append(failures, s.reseal(path, s.readDamaged))
	}
	if former := s.formerHistory(); former != nil {
		failures = append(failures, former.SealAnew(s.ctx, s.State()))
	}
	if err := errors.Join(failures...); err != nil {
		return diag.Warning(nil, "Backups are still readable the old way", "They could not be sealed anew, so delete them: %s.", err)
	}
	return nil
}
