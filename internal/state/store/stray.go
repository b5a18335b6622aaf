package store

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/base/sys/filelock"
)

// place says which state a journal was written for. It is zero in version 1.
type place struct {
	Workspace string `json:"workspace,omitzero"`
	Location  string `json:"location,omitzero"`
	// File is the real path of a local state.
	File string `json:"file,omitzero"`
}

func (s *Store) place() place {
	p := place{Workspace: s.opts.Workspace, Location: s.slot.Location()}
	if s.file != nil {
		p.File = s.file.Identity()
	}
	return p
}

// kinship is whether a journal under another name is this state's. A name changes with the address of a server or the
// path of a file, and version 1 was named in another way.
type kinship int

const (
	foreign kinship = iota
	uncertain
	own
)

func (s *Store) readJournal(path string) (account, error) {
	data, err := s.opts.Env.ReadFile(path)
	if err != nil {
		return account{}, err
	}
	entries, err := parseJournal(data, s.opts.Encryption)
	return replay(entries), err
}

// findJournal gives this state's journal and its path, or no path if there is none. A writer gives it its present name.
func (s *Store) findJournal(found stored) (h account, path string, diags hcl.Diagnostics) {
	h, err := s.readJournal(s.paths.journal)
	if err == nil && s.borrowed(h, found) {
		return h, "", diag.Error(nil, "The journal belongs to another folder",
			"An interrupted run on %s left %s, so the data folder was copied or moved here without its state. "+
				"If it was copied, delete the journal here. If it was moved, move the journal back.", h.place.File, s.paths.journal)
	} else if err == nil {
		return h, s.paths.journal, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return h, "", s.unreadableJournal(s.paths.journal, err)
	}
	for _, stray := range s.kept(journalSuffix) {
		h, err := s.readJournal(stray.journal)
		kin := s.kinshipOf(stray, h, found)
		switch {
		case kin == foreign || errors.Is(err, fs.ErrNotExist) || filelock.Held(s.opts.Env.Path(stray.claim)):
		case kin == uncertain:
			diags = append(diags, diag.Warning(nil, "A journal may belong to this state",
				"An interrupted run left %s, and loam cannot tell whether it was for %s, so it was not replayed. "+
					"If it was, rename it to %s before you apply.",
				stray.journal, s.slot.Location(), s.paths.journal)...)
		case err != nil:
			return h, "", s.unreadableJournal(stray.journal, err)
		case !s.opts.Write:
			return h, stray.journal, nil
		default:
			return h, s.paths.journal, diag.Failure("Cannot take over the journal", s.takeOver(stray))
		}
	}
	return account{}, "", diags
}

// borrowed reports a journal that has this state's name only because the data folder came from another working folder.
func (s *Store) borrowed(h account, found stored) bool {
	then, err := s.opts.Env.Stat(h.place.File)
	absent := found.state == nil && found.damage == nil && !found.empty
	return err == nil && absent && s.kinshipByFile(then) == foreign
}

// takeOver copies, as the two names may be on different file systems.
func (s *Store) takeOver(stray paths) error {
	data, err := s.opts.Env.ReadFile(stray.journal)
	if err == nil {
		err = durable.Replace(s.opts.Env, s.paths.journal, data)
	}
	if err != nil {
		return err
	}
	if err := durable.Remove(s.opts.Env, stray.journal); err != nil {
		return errors.Join(err, durable.Remove(s.opts.Env, s.paths.journal))
	}
	dropClaim(s.opts.Env, stray.claim)
	return nil
}

func (s *Store) kinshipOf(stray paths, h account, found stored) kinship {
	name := filepath.Base(stray.stem)
	related := h.result != nil && found.state != nil && (found.state.Lineage == h.base.Lineage || found.state.Lineage == h.result.Lineage)
	proven := related && found.known(h.hashes)
	switch {
	case name == filepath.Base(s.paths.stem):
		return own
	case slices.Contains(s.labelNames(), name):
		return s.kinshipByLabel(h, found, related)
	case h.place.File != "":
		then, err := s.opts.Env.Stat(h.place.File)
		if err == nil {
			return s.kinshipByFile(then)
		}
		// The file is gone, so it may have been moved here.
	case h.place != place{} && (s.file != nil || h.place.Workspace != s.opts.Workspace):
		return foreign
	case s.file != nil:
		proven = false // version 1 does not say whether this file is that one, or a copy
	case h.place != place{} && !mayBeOnePlace(h.place.Location, s.slot.Location()):
		proven = false // this state began as a copy of that one
	case h.place != place{} && h.result != nil && found.state == nil && h.hashes[0] == "":
		return uncertain // a first apply, on this server under another address or on another server
	}
	switch {
	case proven:
		return own
	case related:
		return uncertain
	}
	return foreign
}

// mayBeOnePlace reports whether two locations differ at most in how the server is reached.
func mayBeOnePlace(a, b string) bool {
	first, errFirst := url.Parse(a)
	second, errSecond := url.Parse(b)
	if a == b || errFirst != nil || errSecond != nil {
		return a == b
	}
	// In other locations, a bucket or a namespace stands where these have their server.
	namesServer := slices.Contains([]string{"http", "https", "postgres"}, first.Scheme)
	return namesServer && first.Path == second.Path
}

func (s *Store) kinshipByFile(then fs.FileInfo) kinship {
	if s.file == nil {
		return foreign
	}
	if now, err := s.file.Env().Stat(s.file.Path()); err == nil && os.SameFile(then, now) {
		return own
	}
	return foreign
}

// labelNames are the names that a journal of version 1 would have, under each likely spelling.
func (s *Store) labelNames() []string {
	names := []string{labelName(s.slot.Location())}
	if s.file != nil {
		absolute := s.file.Env().Abs(s.file.Path())
		relative, _ := filepath.Rel(durable.RealPath(s.opts.Env, "."), s.file.Identity())
		names = append(names, labelName(absolute), labelName(s.file.Identity()), labelName(relative))
	}
	return names
}

// kinshipByLabel needs more than the name where several working folders may share the data folder, since the label of
// a local state is a relative path.
func (s *Store) kinshipByLabel(h account, found stored, related bool) kinship {
	switch {
	case s.file == nil, related, filepath.Dir(durable.RealPath(s.opts.Env, s.opts.DataDir)) == durable.RealPath(s.opts.Env, "."):
		return own
	case h.result == nil:
		return uncertain
	case found.state != nil:
		return foreign
	case found.empty && h.hashes[0] == "", found.damage != nil && h.tore(found, s.opts.Encryption):
		return own // a first apply leaves the empty file that it locked
	}
	return uncertain
}
