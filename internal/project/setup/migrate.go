package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/bom"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/local"
	"github.com/loam-iac/loam/internal/state/encryption"
	"github.com/loam-iac/loam/internal/state/store"
)

// migration is a change from one backend to another.
type migration struct {
	Options
	ctx      context.Context
	dir      *workdir.Dir
	keys     *encryption.Config
	from, to workdir.Backend
	target   backend.Backend
	warnings hcl.Diagnostics
	// selected is the workspace that the folder is to have afterwards.
	selected string
	// emptied are the workspaces whose local file is empty, though its backup has objects.
	emptied map[string]bool
	// carried are those whose history the new backend has.
	carried   []string
	leftovers []leftover
}

// transfer is one state that the new backend lacks.
type transfer struct {
	from, to string
	source   backend.Slot
	// present is what the new backend held there when the user was asked.
	present *state.State
	// alike places have one identity and different states, as when a server tells states apart by login alone.
	alike bool
	// same is set if present is the very state that is copied, down to what is pending.
	same bool
	// behind is set if present is a later state of the same lineage, as when a colleague has migrated and gone on.
	behind bool
}

func name(b workdir.Backend) string { return cmp.Or(b.Type, "local") }

// run copies, then notes the new backend, and only then puts local files aside: at each step, the backend that the
// folder points at holds the state.
func (m *migration) run() error {
	source, err := m.dir.Connect(m.ctx, m.from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // states are read and written through connections of their own
	target, err := m.dir.Connect(m.ctx, m.to)
	if err != nil {
		return err
	}
	defer func() { _ = target.Close() }() // likewise
	m.target = target
	transfers, err := m.survey(source)
	if err != nil {
		return err
	}
	asked := len(transfers)
	transfers, err = m.approved(transfers)
	if err != nil {
		return err
	}
	for _, t := range transfers {
		if err := m.copy(t); err != nil {
			return err
		}
	}
	if len(transfers) == asked {
		transfers = append(transfers, m.tidy()...)
	}
	if err := m.dir.SaveBackend(m.to); err != nil {
		return err
	}
	if m.selected != m.dir.Workspace {
		if err := m.dir.SelectWorkspace(m.selected); err != nil {
			return err
		}
	}
	return m.putAside(transfers)
}

// survey finds the states to copy. It takes no lock, since two spellings of one place would wait for each other.
func (m *migration) survey(source backend.Backend) ([]transfer, error) {
	names, chosen, err := m.candidates(source)
	if err != nil {
		return nil, err
	}
	m.selected = cmp.Or(soleWorkspace(m.target), m.dir.Workspace)
	var transfers []transfer
	for _, workspace := range names {
		t, err := m.route(source, workspace, names)
		if err != nil {
			return nil, err
		}
		if t.to == "" {
			continue
		}
		if workspace == chosen {
			m.selected = t.to
		}
		needed, err := m.compare(&t)
		if err != nil {
			return nil, err
		}
		if needed {
			transfers = append(transfers, t)
		}
	}
	return transfers, nil
}

// candidates are the workspaces that the new backend can take. chosen is the one that the folder works in.
func (m *migration) candidates(source backend.Backend) (names []string, chosen string, err error) {
	names, err = workdir.Workspaces(m.ctx, source)
	if err != nil {
		return nil, "", err
	}
	sole := soleWorkspace(m.target)
	chosen = cmp.Or(soleWorkspace(source), m.dir.Workspace)
	if chosen == sole && !slices.Contains(names, chosen) {
		chosen = backend.DefaultWorkspace // what is selected is already the name in the new backend
	}
	if _, err := source.Slot(chosen); err == nil && !slices.Contains(names, chosen) {
		names = append(names, chosen) // credentials may reach a state that they cannot list
	}
	if sole == "" || len(names) <= 1 {
		return names, chosen, nil
	}
	left := slices.DeleteFunc(names, func(name string) bool { return name == chosen })
	m.warnings = append(m.warnings, diag.Warning(nil, "Workspaces are left behind",
		"The %s backend has no workspaces, so it can take only the selected one. These stay in the %s backend: %s.",
		name(m.to), name(m.from), strings.Join(left, ", "))...)
	return []string{chosen}, chosen, nil
}

// route says where a workspace goes. That is nowhere if it has no name there, and holds nothing.
func (m *migration) route(source backend.Backend, workspace string, all []string) (t transfer, err error) {
	t.from = workspace
	t.source, err = source.Slot(workspace)
	if err != nil {
		return t, err
	}
	hosted, toHosted := m.target.(backend.Hosted)
	t.to = soleWorkspace(m.target)
	if t.to == "" && toHosted {
		t.to, err = hosted.Adopt(m.ctx, t.source)
	}
	switch {
	case t.to != "" || err != nil:
	case !toHosted && soleWorkspace(source) != "":
		t.to = backend.DefaultWorkspace // where a fresh clone will look
	case !toHosted || workspace != backend.DefaultWorkspace:
		t.to = workspace
	default:
		held, err := m.read(m.from, workspace)
		if err != nil || held.Empty() {
			return t, err
		}
		t.to, err = m.nameDefault(all)
		return t, err
	}
	return t, err
}

// compare reports whether the new backend lacks a transfer's state, and notes what it has instead.
func (m *migration) compare(t *transfer) (needed bool, err error) {
	place, err := m.target.Slot(t.to)
	if err != nil {
		return false, err
	}
	t.alike = place.Identity() == t.source.Identity()
	held, err := m.read(m.from, t.from)
	if err != nil && t.alike && m.arrived(*t) {
		return false, nil // only the credentials have changed, and the old ones no longer work
	} else if err != nil {
		return false, err
	}
	if held.Empty() {
		if held.Lineage != "" {
			m.leftovers = append(m.leftovers, leftover{transfer: *t, empty: true})
		} else if !m.emptied[t.from] {
			return false, m.checkLost(*t)
		}
		return false, m.checkMoved(*t)
	}
	t.present, err = m.readTarget(t.to)
	if err != nil {
		return false, err
	}
	lacksPending := !t.alike && !held.None() && !held.Same(t.present.Unfinished)
	needed = held.Lineage != t.present.Lineage || !state.Equal(held, t.present) || lacksPending
	t.behind = held.Lineage == t.present.Lineage && held.Serial < t.present.Serial && !state.Equal(held, t.present)
	if !needed {
		t.same = held.Same(t.present.Unfinished)
		m.leftovers = append(m.leftovers, leftover{transfer: *t})
	}
	return needed, nil
}

// arrived reports whether the new backend is known to have a state for a transfer.
func (m *migration) arrived(t transfer) bool {
	present, err := m.read(m.to, t.to)
	return err == nil && present.Lineage != ""
}

// checkMoved refuses an emptied local file whose backup has objects, unless the new backend has a state in its place.
func (m *migration) checkMoved(t transfer) error {
	if !m.emptied[t.from] {
		return nil
	}
	present, err := m.readTarget(t.to)
	if err == nil && present.Lineage == "" {
		err = fmt.Errorf("%[1]s is empty but its backup is not, and the %[2]s backend has no state for the workspace %[3]q, "+
			"so objects may exist that nothing records. To take them along, copy %[1]s.backup over %[1]s. "+
			"To start from nothing, delete the empty file",
			t.source.Location(), name(m.to), t.to)
	}
	return err
}

// checkLost refuses a state that is missing though its history ends with objects, unless the new backend has a state in its place.
func (m *migration) checkLost(t transfer) error {
	if t.alike {
		return nil
	}
	var loss store.Loss
	lost := false
	err := m.with(m.from, t.from, workdir.Access{}, func(s *workdir.State) error {
		loss, lost = s.Lost()
		return nil
	})
	if err != nil || !lost {
		return err
	}
	present, err := m.readTarget(t.to)
	if err == nil && present.Lineage == "" {
		err = fmt.Errorf("%s is missing but %s, and the %s backend has no state for the workspace %q, "+
			"so objects may exist that nothing else records. To take them along, go back to the earlier backend settings and %s. "+
			`To start from nothing, run "loam state prune -records" with those settings`,
			t.source.Location(), loss.Evidence, name(m.to), t.to, loss.Remedy)
	}
	return err
}

// with works on an open state.
func (m *migration) with(b workdir.Backend, workspace string, access workdir.Access, work func(*workdir.State) error) error {
	s, diags := m.dir.OpenStateAt(m.ctx, b, workspace, m.keys, access)
	if diags.HasErrors() && m.vacated(b, workspace) {
		access.Overwrite = true
		s, diags = m.dir.OpenStateAt(m.ctx, b, workspace, m.keys, access)
		m.emptied[workspace] = true
		diags = append(diags, diag.Warning(nil, "Local state file is empty",
			"The local state of the workspace %q is taken to have been moved to a backend. If it was lost instead, restore "+
				"it from the .backup file beside it.", workspace)...)
	}
	if diags.HasErrors() {
		return diags
	}
	err := work(s)
	diags = append(diags, s.Close()...)
	if err == nil && diags.HasErrors() {
		return diags
	}
	m.warnings = diag.Tidy(store.WithoutOutdated(append(m.warnings, diags...)))
	return err
}

// vacated reports whether a folder's own state file is empty, as the peers leave it when they move its state to a backend.
func (m *migration) vacated(b workdir.Backend, workspace string) bool {
	slot, err := (&local.Backend{Env: m.dir.Env}).Slot(workspace)
	if b.Type != "" || err != nil {
		return false
	}
	found, err := slot.Read(m.ctx)
	return err == nil && found.Data != nil && len(found.Data) == 0
}

func (m *migration) read(b workdir.Backend, workspace string) (held *state.State, err error) {
	err = m.with(b, workspace, workdir.Access{}, func(s *workdir.State) error {
		held = s.State()
		return nil
	})
	return held, err
}

// approved gives all of the transfers or none.
func (m *migration) approved(transfers []transfer) ([]transfer, error) {
	behind := slices.ContainsFunc(transfers, func(t transfer) bool { return t.behind })
	if len(transfers) == 0 || m.Force && !behind {
		return transfers, nil
	}
	var list strings.Builder
	advice := "Run init with input turned on, or add -force-copy"
	for _, t := range transfers {
		fmt.Fprintf(&list, "\n  - workspace %q", t.from)
		if t.to != t.from {
			fmt.Fprintf(&list, ", as %q", t.to)
		}
		if t.behind || !t.present.Empty() {
			what := "another state"
			if t.behind {
				what = "a NEWER version of the same state"
			}
			fmt.Fprintf(&list, ", which would OVERWRITE %s there (serial %d, objects: %d)", what, t.present.Serial, len(t.present.Objects))
			advice = "If the state in the new backend is the one to keep, run init with input turned on and answer no"
		}
	}
	if m.Force {
		return nil, fmt.Errorf("-force-copy does not overwrite later work, so nothing was changed. It was to copy:%s\n"+
			`To go by what the new backend holds, run "loam init -reconfigure". `+
			`To overwrite that, run "loam init -migrate-state" and answer yes`, &list)
	}
	unanswered := fmt.Errorf("the %s backend holds state that the new %s backend lacks:%s\n"+
		"Nobody approved copying it, so nothing was changed. %s",
		name(m.from), name(m.to), &list, advice)
	if m.Confirm == nil {
		return nil, unanswered
	}
	yes, err := m.Confirm(fmt.Sprintf("Do you want to copy existing state from the %s backend to the new %s backend?%s",
		name(m.from), name(m.to), &list))
	if err != nil {
		return nil, unanswered
	}
	if !yes {
		m.warnings = append(m.warnings, diag.Warning(nil, "No state was copied",
			"The state stays in the %s backend, and this folder now goes by what the new %s backend holds. To copy it after all, "+
				`go back to the earlier settings with "loam init -reconfigure", and migrate again.`, name(m.from), name(m.to))...)
		return nil, nil
	}
	return transfers, nil
}

func (m *migration) copy(t transfer) error {
	access := m.Access
	access.AnyVersion = true // no Terraform has to read the source again
	if t.alike {
		access = workdir.Access{} // the two would wait for each other
	}
	return m.with(m.from, t.from, access, func(source *workdir.State) error {
		if hosted, ok := m.target.(backend.Hosted); ok {
			if err := ensure(m.ctx, hosted, t.to, m.Options); err != nil {
				return err
			}
		}
		return m.with(m.to, t.to, m.Access, func(target *workdir.State) error {
			present := target.State()
			if !state.Equal(present, t.present) || t.same && !present.Same(t.present.Unfinished) {
				return fmt.Errorf("someone has just changed the workspace %q of the new backend; run init again", t.to)
			}
			if !present.Empty() && !t.same {
				if err := m.keep(present, t.to); err != nil {
					return fmt.Errorf("the state that would be overwritten cannot be backed up: %w", err)
				}
			}
			if !t.alike {
				m.carryHistory(t, source, target)
			}
			target.SetIncomplete(false, nil) // that was said of the state which goes
			if err := target.Overwrite(source.State()); err != nil {
				return err
			}
			m.Note(fmt.Sprintf("- Copied the state of workspace %q", t.from))
			m.warnOfPlainCopy(t, source)
			return nil
		})
	})
}

// warnOfPlainCopy is for a copy that turns encryption on. Where there was no backend, putAside seals what stays.
func (m *migration) warnOfPlainCopy(t transfer, source *workdir.State) {
	cipher := m.keys.State()
	if m.from.Type == "" || t.alike || !source.ReadByFallback() || !cipher.Encrypts() || cipher.CheckPlain() != nil {
		return
	}
	m.warnings = append(m.warnings, diag.Warning(nil, "The old backend keeps a plain copy",
		"The state of the workspace %q is encrypted in the new backend, but stays as it was in %s. "+
			"Once the new backend works, delete it there, with its backups and history.", t.from, t.source.Location())...)
}

// carryHistory lets the state go on without its history, if it must.
func (m *migration) carryHistory(t transfer, source, target *workdir.State) {
	carried, err := target.Inherit(source.Store)
	if carried {
		m.carried = append(m.carried, t.from)
	}
	if err != nil {
		m.warnings = append(m.warnings, diag.Warning(nil, "History is left behind",
			"The records and earlier versions of the workspace %q stay beside %s, as they cannot be copied (%s).",
			t.from, t.source.Location(), err)...)
	}
}

// keep saves a state that is about to be overwritten.
func (m *migration) keep(s *state.State, workspace string) error {
	data, err := m.keys.State().Seal(state.Encode(s))
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(m.dir.Env.Dir, store.OverwrittenName(workspace)+".*.backup")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Sync(), file.Close())
	if err == nil {
		m.Note(fmt.Sprintf("- Kept what the new backend held for workspace %q in %s", workspace, filepath.Base(file.Name())))
	}
	return err
}

// putAside turns the files of a folder that had no backend into backups, so that no later init offers to copy them over newer state.
func (m *migration) putAside(copied []transfer) error {
	for _, t := range copied {
		file, ok := t.source.(backend.File)
		if !ok || m.from.Type != "" {
			continue
		}
		var err error
		if archived, ok := file.(backend.Archived); ok && slices.Contains(m.carried, t.from) {
			err = backend.Empty(m.ctx, archived.Archive())
		}
		err = cmp.Or(turnIntoBackup(file, m.keys.State()), err)
		if err != nil {
			return fmt.Errorf("the state was copied, but its local file cannot be put aside: %w", err)
		}
	}
	return nil
}

// turnIntoBackup copies, since a rename would replace a backup that is a link. It seals the copy as the state now is.
func turnIntoBackup(file backend.File, cipher *encryption.Cipher) error {
	env := file.Env()
	data, err := env.ReadFile(file.Path())
	if err == nil {
		data, _, err = cipher.Open(bom.Trim(data))
	}
	if err == nil {
		err = store.SpareBackup(file, cipher, data)
	}
	if err == nil {
		data, err = cipher.Seal(data)
	}
	if err == nil {
		err = durable.Replace(env, file.BackupPath(), data)
	}
	if err != nil {
		return err
	}
	return sys.Named(file.Path(), os.Remove(env.Path(file.Path())))
}
