package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
)

// A run's journal lies in the backend's annex as a head, "run-NAME", and numbered segments, "run-NAME-1" and so on.
// Joined, the segments are a journal with no copy of the state. The head is the run's heartbeat, and says what has
// become of it. It is written first and removed last, so a segment that it does not vouch for has come late.
const (
	runPrefix  = "run-"
	headFormat = 1
	// noteName is the item that keeps what is unfinished through a peer's write, which drops it from the state.
	noteName = "unfinished"
	// fetchesAtOnce bounds the reads of a long journal.
	fetchesAtOnce = 16
)

type head struct {
	Format int              `json:"format"`
	Holder backend.LockInfo `json:"holder"`
	// Exclusive marks a run that held the lock, and so is over for whoever holds it next.
	Exclusive bool `json:"exclusive,omitzero"`
	// Beats makes each heartbeat differ from the last.
	Beats int `json:"beats,omitzero"`
	// Closed is set by whoever takes over. Absorbed is set once the state has all that Segments many say.
	Closed   bool `json:"closed,omitzero"`
	Absorbed bool `json:"absorbed,omitzero"`
	Segments int  `json:"segments,omitzero"`
}

func (h head) encode() []byte {
	data, _ := json.Marshal(h, rawJSON) // only a year past 9999 could fail
	return data
}

func runName(id string) string { return runPrefix + hash([]byte("run " + id))[:12] }

func segmentName(run string, number int) string { return run + "-" + strconv.Itoa(number) }

// trail is what one run has left in the annex.
type trail struct {
	name string
	// head is nil if there is none. stored is the item that it was read from.
	head   *head
	stored backend.Content
	// numbers are those of the segments, in order.
	numbers []int
	live    bool
}

// outstanding reports whether the state may lack what the trail says.
func (t *trail) outstanding() bool { return t.head != nil && !t.head.Absorbed }

// survey is what an annex holds.
type survey struct {
	// trails are in the order in which their runs began.
	trails []*trail
	wholes []string
	noted  bool
	// items are all the names.
	items []string
	// refusal is set if the annex may not be listed.
	refusal error
}

func (v survey) trailOf(id string) *trail {
	i := slices.IndexFunc(v.trails, func(t *trail) bool { return t.name == runName(id) })
	if i < 0 {
		return nil
	}
	return v.trails[i]
}

// errRaced means that what was being read has changed meanwhile.
var errRaced = errors.New("it keeps changing while it is read")

// surveyAnnex lists the annex, which may be nil, and reads the heads.
func surveyAnnex(ctx context.Context, annex backend.Annex) (v survey, _ error) {
	if annex == nil {
		return v, nil
	}
	names, err := annex.List(ctx)
	if errors.Is(err, backend.ErrNoRoom) {
		return survey{refusal: err}, nil
	}
	if err != nil {
		return v, fmt.Errorf("the journals beside it cannot be listed: %w", err)
	}
	v.items = names
	byName := map[string]*trail{}
	for _, name := range names {
		rest, ofRun := strings.CutPrefix(name, runPrefix)
		if !ofRun {
			v.noted = v.noted || name == noteName
			if strings.HasPrefix(name, wholePrefix) {
				v.wholes = append(v.wholes, name)
			}
			continue
		}
		run, suffix, _ := strings.Cut(rest, "-")
		if byName[run] == nil {
			byName[run] = &trail{name: runPrefix + run}
		}
		if number, err := strconv.Atoi(suffix); err == nil {
			byName[run].numbers = append(byName[run].numbers, number)
		}
	}
	for _, run := range slices.Sorted(maps.Keys(byName)) {
		t := byName[run]
		slices.Sort(t.numbers)
		if err := t.readHead(ctx, annex); err != nil {
			return v, err
		}
		v.trails = append(v.trails, t)
	}
	slices.SortStableFunc(v.trails, func(a, b *trail) int { return a.began().Compare(b.began()) })
	return v, nil
}

func (t *trail) began() time.Time {
	if t.head == nil {
		return time.Time{}
	}
	return t.head.Holder.Created
}

func (t *trail) readHead(ctx context.Context, annex backend.Annex) (err error) {
	t.head = nil
	t.stored, err = annex.Get(ctx, t.name)
	if err != nil {
		return fmt.Errorf("the journal %s beside it cannot be read: %w", t.name, err)
	}
	if t.stored.Data == nil {
		return nil
	}
	t.head = &head{}
	if json.Unmarshal(t.stored.Data, t.head, rawJSON) != nil || t.head.Format != headFormat {
		return fmt.Errorf("the journal %s beside it is damaged, or a newer loam wrote it", t.name)
	}
	return nil
}

// writeHead replaces the head that was last read or written.
func (t *trail) writeHead(ctx context.Context, annex backend.Annex, next head) error {
	version, err := annex.Put(ctx, t.name, next.encode(), t.stored.Version)
	if err == nil {
		t.head = &next
		t.stored.Version = version
	}
	return err
}

// close fences the run off: it can confirm nothing from now on, so a later listing has every intent that it acts on.
func (t *trail) close(ctx context.Context, annex backend.Annex) error {
	if !t.outstanding() || t.head.Closed {
		return nil
	}
	next := *t.head
	next.Closed = true
	err := t.writeHead(ctx, annex, next)
	if errors.Is(err, backend.ErrChanged) {
		return errRaced
	}
	return err
}

// read gives the run's journal if it is outstanding, and otherwise what has come late.
func (t *trail) read(ctx context.Context, annex backend.Annex, cipher Cipher) ([]entry, error) {
	var names []string
	for i, number := range t.numbers {
		if t.outstanding() && number != i+1 {
			return nil, unusable{fmt.Errorf("its segment %d is missing", i+1)}
		}
		if t.head == nil || number > t.head.Segments {
			names = append(names, segmentName(t.name, number))
		}
	}
	data, err := fetch(ctx, annex, names)
	if err != nil {
		return nil, err
	}
	parse := parseRemnant
	if t.outstanding() {
		parse = parseJournal
	}
	entries, err := parse(data, cipher)
	if err != nil {
		return nil, unusable{err}
	}
	return entries, nil
}

// unusable marks the error of a journal that was fetched, and is at fault itself.
type unusable struct{ error }

func isUnusable(err error) bool {
	_, is := errors.AsType[unusable](err)
	return is
}

// fetch joins some items.
func fetch(ctx context.Context, annex backend.Annex, names []string) ([]byte, error) {
	parts := make([][]byte, len(names))
	group, ctx := spawn.WithContext(ctx)
	group.SetLimit(fetchesAtOnce)
	for i, name := range names {
		group.Go(func() error {
			item, err := annex.Get(ctx, name)
			parts[i] = item.Data
			if err == nil && item.Data == nil {
				return errRaced
			}
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(parts...), err
}

// absorb is for when the stored state has all that the trail says. From then on it is never replayed.
func (t *trail) absorb(ctx context.Context, annex backend.Annex) error {
	if !t.outstanding() {
		return nil
	}
	next := *t.head
	next.Absorbed = true
	next.Segments = len(t.numbers)
	return t.writeHead(ctx, annex, next)
}

// remove takes away a trail that has been absorbed.
func (t *trail) remove(ctx context.Context, annex backend.Annex) error {
	names := make([]string, len(t.numbers))
	for i, number := range t.numbers {
		names[i] = segmentName(t.name, number)
	}
	if len(names) > 0 {
		if err := annex.Remove(ctx, names...); err != nil {
			return err
		}
	}
	if t.head == nil {
		return nil
	}
	return annex.Remove(ctx, t.name)
}

func readNote(ctx context.Context, annex backend.Annex, cipher Cipher) (state.Unfinished, error) {
	item, err := annex.Get(ctx, noteName)
	if err != nil {
		return state.Unfinished{}, err
	}
	entries, err := parseJournal(item.Data, cipher)
	if err != nil {
		return state.Unfinished{}, unusable{err}
	}
	return replay(entries).left, nil
}

// note keeps the annex's copy of what is unfinished true.
func (s *Store) note(left state.Unfinished) error {
	if s.annex == nil || s.opts.LocalJournal && !s.noted {
		return nil
	}
	line, err := lineOf(s.opts.Encryption, entriesOf(left))
	if err != nil {
		return err
	}
	data := slices.Concat([]byte(journalHeader), slices.Concat(line...))
	keeps := !left.None() && len(data) <= backend.MaxItem
	err = s.persistently(func(ctx context.Context) (err error) {
		if keeps {
			_, err = s.annex.Put(ctx, noteName, data, backend.AnyVersion)
		} else if s.noted {
			err = s.annex.Remove(ctx, noteName)
		}
		return err
	})
	if errors.Is(err, backend.ErrNoRoom) {
		return nil // the state has it all the same
	}
	s.noted = keeps || err != nil
	return err
}
