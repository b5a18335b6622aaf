package setup

import (
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state/backend"
)

// leftover is a workspace whose state the new backend does not lack: it holds nothing, or is there already. Its files and its
// history may have secrets all the same, where no later change of key or prune would reach them.
type leftover struct {
	transfer
	empty bool
}

// tidy sees to the leftovers, and gives those that it has copied. No object is at stake, so it asks nothing, and only warns.
func (m *migration) tidy() (copied []transfer) {
	for _, l := range m.leftovers {
		var err error
		switch {
		case m.canTakeAlong(&l):
			err = m.copy(l.transfer)
			if err == nil {
				copied = append(copied, l.transfer)
			}
		case !l.empty:
			err = m.reseal(m.to, l.to)
		case m.from.Type == "":
			err = m.reseal(m.from, l.from)
		}
		if err != nil {
			m.warnings = append(m.warnings, diag.Warning(nil, "Earlier versions are left as they were",
				"The state and history of the workspace %q could not be taken along or sealed anew: %s.", l.from, err)...)
		}
	}
	return copied
}

// canTakeAlong reports whether a copy would overwrite nothing, and has something to bring or to put aside.
func (m *migration) canTakeAlong(l *leftover) bool {
	if l.alike {
		return false
	}
	if !l.empty {
		return m.from.Type == "" && l.same
	}
	_, hosted := m.target.(backend.Hosted)
	if hosted || soleWorkspace(m.target) != "" || !m.hasHistory(l.from) {
		return false
	}
	var err error
	l.present, err = m.readTarget(l.to)
	return err == nil && l.present.Lineage == ""
}

func (m *migration) hasHistory(workspace string) bool {
	found := false
	err := m.with(m.from, workspace, workdir.Access{Past: true}, func(s *workdir.State) error {
		_, err := s.Past()
		found = err == nil
		return nil
	})
	return err == nil && found
}

// reseal takes the lock only of a state that a fallback had to read.
func (m *migration) reseal(b workdir.Backend, workspace string) error {
	due := false
	err := m.with(b, workspace, workdir.Access{}, func(s *workdir.State) error {
		due = s.ReadByFallback()
		return nil
	})
	if err != nil || !due {
		return err
	}
	return m.with(b, workspace, m.Access, func(s *workdir.State) error { return s.Replace(s.State()) })
}
