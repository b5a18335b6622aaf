package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/bom"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/history"
)

// Scope says what a prune removes.
type Scope struct {
	// Keep is how many earlier versions stay.
	Keep int
	// Records takes the whole history, and LastCopies even what may be the last record of objects.
	Records, LastCopies bool
}

// Pruning is what a prune is about to do.
type Pruning struct {
	// Files are the backups that go.
	Files []string
	// Former is the file whose history, which a migration has left behind, is pruned too. It is empty for none.
	Former string
	// LastCopies names the files and versions that may be the last record of objects. They stay, unless the Scope takes them.
	LastCopies []string

	scope                Scope
	former               *history.Book
	spared, sparedFormer []history.Version
}

// Pruned counts what Prune has removed.
type Pruned struct{ Versions, Backups int }

// Pruning removes nothing. Every refusal comes from here, so that a prune which is refused leaves all as it was.
func (s *Store) Pruning(scope Scope) (*Pruning, error) {
	if !s.opts.Write {
		return nil, errReadOnly
	}
	if !s.Exists() && !scope.Records {
		return nil, fmt.Errorf("there is no state at %s, so its versions and backups may be the last copies. "+
			`To bring it back, see "loam state versions". To remove them all the same, add -records`, s.slot.Location())
	}
	p := &Pruning{scope: scope, former: s.formerHistory()}
	present := s.State()
	spare := func(book *history.Book, where string) []history.Version {
		last := book.LastCopies(present)
		p.LastCopies = append(p.LastCopies, versionNames(book, last, where)...)
		if scope.LastCopies {
			return nil
		}
		return last
	}
	if s.chronicle.room != nil {
		err := s.checkPrunable(scope)
		if err != nil {
			return nil, err
		}
		if s.Exists() {
			p.spared = spare(s.chronicle.writer.Book, "")
		}
	}
	if p.former != nil {
		p.Former = s.opts.History.Former
		p.sparedFormer = spare(p.former, " beside "+p.Former)
	}
	for _, path := range slices.Concat(s.backups(), s.damagedCopies()) {
		// With no state, -records has asked for its own copies, but not for another's.
		last := (s.Exists() || s.wasOverwritten(path)) && s.isLastCopy(path, present)
		if last {
			p.LastCopies = append(p.LastCopies, s.shortPath(path))
		}
		if !last || scope.LastCopies {
			p.Files = append(p.Files, s.shortPath(path))
		}
	}
	return p, nil
}

func (s *Store) checkPrunable(scope Scope) error {
	c := &s.chronicle
	err := s.checkRoom()
	if err != nil {
		return err
	}
	c.tasks.Wait()
	err = c.load()
	flags := "-records -last-copies"
	allowed := scope.Records && scope.LastCopies
	if errors.Is(err, history.ErrDamaged) && !c.writer.OnlyOthers(s.lineage) {
		flags = "-records"
		allowed = scope.Records
	}
	if err == nil || c.erased || allowed {
		return nil
	}
	return fmt.Errorf("the history cannot be read: %w. To remove all of it, whatever it holds, use %s", err, flags)
}

// Prune removes the backups last, as the history is the likelier to fail. It leaves a record of its own.
func (s *Store) Prune(p *Pruning) (pruned Pruned, err error) {
	if s.chronicle.room != nil {
		all := len(s.chronicle.writer.Versions())
		pruned.Versions, err = s.pruneHistory(p)
		if !s.Exists() {
			pruned.Versions = max(pruned.Versions, all) // with no state, the newest is an earlier one too
		}
	}
	if err == nil && p.former != nil {
		var more int
		more, err = s.pruneBook(p.former, p.scope, p.sparedFormer)
		pruned.Versions += more
	}
	if err != nil {
		return pruned, err
	}
	for _, path := range p.Files {
		err := durable.Remove(s.opts.Env, path)
		if err != nil {
			return pruned, fmt.Errorf("the history is pruned, but only %d of the backup files could be removed: %w", pruned.Backups, err)
		}
		pruned.Backups++
	}
	return pruned, nil
}

func (s *Store) pruneBook(book *history.Book, scope Scope, spared []history.Version) (removed int, err error) {
	if scope.Records {
		return book.Clear(s.ctx, spared)
	}
	return book.Prune(s.ctx, scope.Keep, spared)
}

func (s *Store) pruneHistory(p *Pruning) (removed int, err error) {
	c := &s.chronicle
	c.writer.Spared = p.spared
	err = c.ready()
	if p.scope.Records {
		removed, err = s.pruneBook(c.writer.Book, p.scope, p.spared)
		c.load = func() error { return nil }
		c.ready = c.load
	}
	if err != nil {
		return 0, err
	}
	c.writer.Keep = 0 // so that the record brings no version along
	if s.Exists() || c.writer.Exists() {
		s.startRecord()
		s.awaitRecord()
	}
	c.writer.Keep = p.scope.Keep
	if p.scope.Records {
		return removed, nil
	}
	return s.pruneBook(c.writer.Book, p.scope, p.spared)
}

// LastCopies names what would go with the workspace, and may be the last record of objects. It needs what Past does.
func (s *Store) LastCopies() (names []string, _ error) {
	present := s.State()
	if s.file != nil {
		for _, path := range backupsOf(s.file.Env(), s.file.Path()) {
			if s.isLastCopy(path, present) {
				names = append(names, s.shortPath(path))
			}
		}
	}
	_, err := s.Past()
	if errors.Is(err, ErrNoHistory) {
		return names, nil
	}
	if err != nil {
		return nil, err
	}
	book := s.chronicle.writer.Book
	return append(names, versionNames(book, book.LastCopies(present), "")...), nil
}

func versionNames(book *history.Book, some []history.Version, where string) (names []string) {
	all := book.Versions()
	for _, v := range some {
		names = append(names, "the version "+history.Label(all, v)+where)
	}
	return names
}

// isLastCopy reports whether a file may record objects that the present state has never known.
func (s *Store) isLastCopy(path string, present *state.State) bool {
	mark := history.Mark{Lineage: present.Lineage, Serial: present.Serial}
	text, err := s.readDamaged(path)
	if err != nil {
		return true
	}
	held, err := state.Decode(bom.Trim(text))
	if err != nil {
		said := markOfText(text)
		return s.wasOverwritten(path) || said.Lineage != "" && !mark.Covers(said)
	}
	if held.Lineage != present.Lineage || held.Serial > present.Serial {
		return len(held.Objects) > 0 || len(held.Pending) > 0
	}
	// What overwrites a state gets a higher serial, even if it is the older.
	if held.Serial < present.Serial && !s.wasOverwritten(path) {
		return false
	}
	for a, record := range held.Objects {
		if a.Mode == addr.Managed && !history.SameObject(present.Objects[a], record) {
			return true
		}
	}
	return false
}

func (s *Store) wasOverwritten(path string) bool {
	return strings.HasPrefix(filepath.Base(path), OverwrittenName(s.opts.Workspace))
}

// shortPath is relative to the folder, for a file in it.
func (s *Store) shortPath(path string) string {
	if short, err := filepath.Rel(s.opts.Env.Dir, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}
