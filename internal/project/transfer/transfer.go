// Package transfer moves objects from the state of one root to that of another, so that no crash can leave an object
// open to a change by either.
package transfer

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/stateedit"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/history"
	"github.com/loam-iac/loam/internal/state/store"
)

// Command is what makes a move, for one who is in the folder that the paths of both roots are from.
func Command(source, target string, from, to addr.Target) string {
	way, _ := filepath.Rel(filepath.Join("/top", source), filepath.Join("/top", target)) // both are absolute
	return command(source, way, from, to)
}

// Leads reports whether a mark in the state of one root is that of a move from there to another. The paths are as for Command.
func Leads(mark, source, target string) bool {
	way, _ := filepath.Rel(filepath.Join("/top", source), filepath.Join("/top", target)) // both are absolute
	return strings.HasPrefix(mark, shellescape.QuoteCommand([]string{"loam", "state", "mv", "-to-root=" + filepath.ToSlash(way)})+" ")
}

// Comes is Leads for a mark in the state of the target.
func Comes(mark, source, target string) bool {
	source = filepath.Join("/top", source)
	target = filepath.Join("/top", target)
	way, _ := filepath.Rel(source, target) // both are absolute
	back, _ := filepath.Rel(target, source)
	words := []string{"loam", "-chdir=" + filepath.ToSlash(back), "state", "mv", "-to-root=" + filepath.ToSlash(way)}
	return strings.HasPrefix(mark, shellescape.QuoteCommand(words)+" ")
}

// OtherEnd gives the root to or from which a mark in the state of a root leads. The paths are as for Command.
func OtherEnd(mark, root string) (_ string, found bool) {
	_, way, _ := strings.Cut(firstWord(strings.TrimPrefix(strings.TrimPrefix(mark, "loam "), "state mv ")), "=")
	other := filepath.Join(root, filepath.FromSlash(way))
	return other, Leads(mark, root, other) || Comes(mark, other, root)
}

// firstWord undoes shellescape.Quote.
func firstWord(text string) string {
	rest, quoted := strings.CutPrefix(text, "'")
	if !quoted {
		word, _, _ := strings.Cut(text, " ")
		return word
	}
	const quote, standIn = `'"'"'`, "\x00"
	word, _, _ := strings.Cut(strings.ReplaceAll(rest, quote, standIn), "'")
	return strings.ReplaceAll(word, standIn, "'")
}

func command(source, way string, from, to addr.Target) string {
	words := []string{"loam", "-chdir=" + filepath.ToSlash(source), "state", "mv", "-to-root=" + filepath.ToSlash(way), from.String(),
		to.String()}
	if source == "." {
		words = slices.Delete(words, 1, 2)
	}
	return shellescape.QuoteCommand(words)
}

// Store is a locked state. Replace is durable on return.
type Store interface {
	State() *state.State
	Replace(*state.State) error
	Explain(store.Purpose)
	Foretell() error
}

// End is one of the two roots. Folder is absolute.
type End struct {
	Store
	Folder    string
	Workspace string
	Address   addr.Target
}

// Move is a move from one root to another.
type Move struct{ Source, Target End }

// marks are the commands that finish the move, from the folder of each root. A second line names the workspaces, since
// the same command with others selected is another move, and would leave the objects in two states.
func (m Move) marks() (source, target string) {
	there, _ := filepath.Rel(m.Source.Folder, m.Target.Folder) // both are absolute
	back, _ := filepath.Rel(m.Target.Folder, m.Source.Folder)
	selected := fmt.Sprintf("\nThe workspace %q must be selected in the source, and %q in the target.",
		m.Source.Workspace, m.Target.Workspace)
	source = command(".", there, m.Source.Address, m.Target.Address) + selected
	target = command(back, there, m.Source.Address, m.Target.Address) + selected
	return source, target
}

// isMark reports whether a stored mark is that of this move. One that names no workspaces holds for any.
func isMark(stored, mark string) bool {
	command, _, _ := strings.Cut(mark, "\n")
	return stored == mark || stored == command
}

// Step is one write of a state.
type Step struct {
	Store
	Next *state.State
}

// Steps gives the writes that are left to make, in order, and the number of objects that move. They are: mark the source,
// write the target, remove from the source, and unmark. The marks say which have been made already.
//
// The first write can guard only one end. It guards the source, whose next apply would destroy the objects. Before
// that, the source's history has the move, so that no cut can lose it.
func (m Move) Steps() ([]Step, int, error) {
	sourceMark, targetMark := m.marks()
	source := m.Source.State()
	target := m.Target.State()
	there, _ := filepath.Rel(m.Source.Folder, m.Target.Folder) // both are absolute
	sourceName := "the source root " + filepath.Base(m.Source.Folder)
	targetName := "the target root " + filepath.ToSlash(there)
	if err := errors.Join(checkSettled(source, sourceName, sourceMark), checkSettled(target, targetName, targetMark)); err != nil {
		return nil, 0, err
	}
	arrived := marked(target, targetMark)
	begun := len(marked(source, sourceMark)) > 0
	switch {
	case begun && len(arrived) == 0:
		arrived = m.copies(source, target) // a peer may have dropped their marks
	case begun || len(arrived) == 0:
	case len(stateedit.Instances(source, m.Source.Address)) == 0:
		return []Step{{m.Target.Store, remark(target, arrived, "")}}, len(arrived), nil
	case !slices.Equal(arrived, m.copies(source, target)):
		return nil, 0, fmt.Errorf("both states hold %s, and another tool has changed it in the source since the move began. "+
			`Check what it has done, remove it from the source with "loam state rm", and run this again`, m.Source.Address)
	}
	// What an earlier try has written is written again, from the source.
	for _, a := range arrived {
		delete(target.Objects, a)
	}
	emptied := source.Clone()
	filled := target.Clone()
	err := stateedit.Move(emptied, filled, m.Source.Address, m.Target.Address)
	if errors.Is(err, stateedit.ErrTaken) {
		return nil, 0, fmt.Errorf("in %s, %w", targetName, err)
	} else if err != nil {
		return nil, 0, err
	}
	leaving := lacking(source, emptied)
	arriving := lacking(filled, target)
	carryLinks(source, filled, leaving)
	m.explain(leaving, arriving)
	if err := m.Source.Foretell(); err != nil {
		return nil, 0, fmt.Errorf("%w. With no record of the move, a restore could track the objects in both roots. "+
			"Put that right, and run this again", err)
	}
	return []Step{
		{m.Source.Store, remark(source, leaving, sourceMark)},
		{m.Target.Store, remark(filled, arriving, targetMark)},
		{m.Source.Store, emptied},
		{m.Target.Store, remark(filled, arriving, "")},
	}, len(leaving), nil
}

// copies lists the objects of the target that are just what the move would put there.
func (m Move) copies(source, target *state.State) []addr.Object {
	moved := state.New()
	if stateedit.Move(source.Clone(), moved, m.Source.Address, m.Target.Address) != nil {
		return nil
	}
	return slices.DeleteFunc(moved.Addrs(), func(a addr.Object) bool {
		ours := moved.Objects[a]
		theirs := target.Objects[a]
		return theirs == nil || ours.Tainted != theirs.Tainted || !state.SameJSON(ours.Attrs, theirs.Attrs) ||
			!maps.Equal(ours.Flatmap, theirs.Flatmap)
	})
}

// preview gives the objects that would move, by their old and their new addresses, in one order. It gives none for a move that
// Steps refuses, or that has been begun and was judged then.
func (m Move) preview() (leaving, arriving []addr.Object) {
	before := m.Source.State()
	if mark, _ := m.marks(); len(marked(before, mark)) > 0 {
		return nil, nil
	}
	emptied := before.Clone()
	filled := m.Target.State().Clone()
	if stateedit.Move(emptied, filled, m.Source.Address, m.Target.Address) != nil {
		return nil, nil
	}
	leaving = lacking(before, emptied)
	arriving = lacking(filled, m.Target.State())
	slices.SortFunc(leaving, addr.Object.Compare) // a move keeps their order
	slices.SortFunc(arriving, addr.Object.Compare)
	return leaving, arriving
}

// ChangesWorkspace reports whether the move is yet to begin, and leads to a workspace of another name.
func (m Move) ChangesWorkspace() bool {
	if m.Source.Workspace == m.Target.Workspace {
		return false
	}
	leaving, _ := m.preview()
	return len(leaving) > 0
}

// explain has each root's history say where the objects have gone, or come from. A move keeps their order.
func (m Move) explain(leaving, arriving []addr.Object) {
	there, _ := filepath.Rel(m.Source.Folder, m.Target.Folder) // both are absolute
	back, _ := filepath.Rel(m.Target.Folder, m.Source.Folder)
	slices.SortFunc(leaving, addr.Object.Compare)
	slices.SortFunc(arriving, addr.Object.Compare)
	var out, in history.Notes
	for i := range min(len(leaving), len(arriving)) {
		from, to := leaving[i], arriving[i]
		out = append(out, &history.Note{Addr: from, Action: history.MoveOut, Root: filepath.ToSlash(there), Was: to.Instance})
		in = append(in, &history.Note{Addr: to, Action: history.MoveIn, Root: filepath.ToSlash(back), Was: from.Instance})
	}
	m.Source.Explain(store.Purpose{Options: []string{"-to-root"}, Notes: out})
	m.Target.Explain(store.Purpose{Options: []string{"-to-root"}, Notes: in})
}

// checkSettled refuses a state with work that another command has to finish first.
func checkSettled(s *state.State, root, mark string) error {
	if len(s.Pending) > 0 {
		return fmt.Errorf(`%s has operations that an interrupted run left pending; settle them there with "loam recover" first`, root)
	}
	for _, a := range s.Addrs() {
		if other := s.Objects[a].Moving; other != "" && !isMark(other, mark) {
			return fmt.Errorf("another move, of %s, is unfinished; in %s, first run: %s", a, root, other)
		}
	}
	return nil
}

func marked(s *state.State, mark string) []addr.Object {
	return slices.DeleteFunc(s.Addrs(), func(a addr.Object) bool { return !isMark(s.Objects[a].Moving, mark) })
}

// lacking lists the objects of one state that another does not have.
func lacking(s, other *state.State) []addr.Object {
	return slices.DeleteFunc(slices.Collect(maps.Keys(s.Objects)), func(a addr.Object) bool { return other.Objects[a] != nil })
}

func remark(s *state.State, objects []addr.Object, mark string) *state.State {
	s = s.Clone()
	for _, a := range objects {
		record := *s.Objects[a]
		record.Moving = mark
		s.Objects[a] = &record
	}
	return s
}

// Make writes the step's objects, over the state as it now stands.
func (s Step) Make() error {
	next := s.State()
	next.Objects = s.Next.Objects
	return s.Replace(next)
}
