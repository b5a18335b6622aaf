package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
)

const (
	format = 1
	// pageSize is how much JSON of records the index holds before they become a page.
	pageSize = 128 << 10
	// maxPages keeps the index within one item. Past it, the oldest records go.
	maxPages = 2000
	// maxRaces bounds how often the index is read anew because another run has written it.
	maxRaces = 4
)

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// index lists all oldest first.
type index struct {
	Format int `json:"format"`
	// Last is the state as the records leave it. It is nil before the first.
	Last *stamp `json:"last,omitzero"`
	// Open is the run that has begun and not ended. Its changes are those that it has planned.
	Open     *Run      `json:"open,omitzero"`
	Runs     []Run     `json:"runs,omitempty"`
	Pages    []blob    `json:"pages,omitempty"`
	Versions []Version `json:"versions,omitempty"`
	// Reseal is set while pages and versions may be sealed in another way than the index.
	Reseal bool `json:"reseal,omitzero"`
	// Protection is how the server was told to guard them.
	Protection string `json:"protection,omitzero"`
	// Hidden are the keys that records mask, whatever secrets a run knows.
	Hidden hiddenKeys `json:"hidden,omitempty"`
}

// stamp tells one stored state from any other.
type stamp struct {
	Mark
	// Hash is that of its text, or empty for no state.
	Hash string `json:"hash,omitzero"`
}

// Version is a state that is kept.
type Version struct {
	stamp
	// Name tells it from others of its serial.
	Name    string    `json:"name"`
	Kept    time.Time `json:"kept"`
	Objects int       `json:"objects"`
	Blob    blob      `json:"blob"`
	// Forked marks a last copy of the state's own lineage, as the versions that show it to be one will go.
	Forked bool `json:"forked,omitzero"`
	// Overwritten marks one that was replaced as a whole, by a state that lacked some of its objects.
	Overwritten bool `json:"overwritten,omitzero"`
}

func (x index) clone() index {
	x.Runs = slices.Clone(x.Runs)
	x.Pages = slices.Clone(x.Pages)
	x.Versions = slices.Clone(x.Versions)
	return x
}

func (x index) blobs() []blob {
	all := slices.Clone(x.Pages)
	for _, v := range x.Versions {
		all = append(all, v.Blob)
	}
	return all
}

func (x index) version(hash string) int {
	return slices.IndexFunc(x.Versions, func(v Version) bool { return v.Hash == hash })
}

// add replaces an earlier record of a run, which a write with no answer has left, or a run that took it for dead.
func (x *index) add(runs ...Run) {
	for _, run := range runs {
		i := slices.IndexFunc(x.Runs, func(r Run) bool { return r.ID == run.ID })
		if i < 0 {
			x.Runs = append(x.Runs, run)
		} else if x.Runs[i].Ended.IsZero() {
			x.Runs[i] = run
		}
	}
}

// turnPage is given a page that has the index's runs.
func (x *index) turnPage(page blob) {
	x.Pages = append(x.Pages[max(0, len(x.Pages)+1-maxPages):], page)
	x.Runs = nil
}

// keep makes a version the newest.
func (x *index) keep(v Version) {
	v.Forked = false
	x.Versions = slices.DeleteFunc(x.Versions, func(old Version) bool { return old.Hash == v.Hash || old.Blob == v.Blob })
	x.Versions = append(x.Versions, v)
}

// trim leaves so many versions beside those that are spared and that of the present state, which goes too if none is wanted.
func (x *index) trim(earlier int, spared []Version) {
	most := earlier
	if earlier > 0 && x.Last != nil && x.version(x.Last.Hash) >= 0 {
		most++
	}
	var left []Version
	for _, v := range slices.Backward(x.Versions) {
		if slices.ContainsFunc(spared, func(other Version) bool { return other.Hash == v.Hash }) {
			left = append(left, v)
		} else if most > 0 {
			left = append(left, v)
			most--
		}
	}
	slices.Reverse(left)
	x.Versions = left
}

// Book is one state's history. Its methods must be called one at a time.
type Book struct {
	shelf
	index   index
	version backend.Version
	// stale marks an index that only a fallback could open.
	stale bool
}

// NewBook touches nothing. The names are those in the room, if the caller has listed it.
func NewBook(room backend.Annex, cipher Cipher, names []string) *Book {
	b := &Book{shelf: shelf{room: room, cipher: cipher, known: map[string]bool{}}, version: backend.Absent}
	b.learn(names)
	return b
}

// Load reads the index.
func (b *Book) Load(ctx context.Context) error {
	item, err := b.getItem(ctx, indexName)
	if err != nil {
		return err
	}
	b.index = index{}
	b.version = item.Version
	if item.Data == nil {
		return nil
	}
	packed, stale, err := b.cipher.Open(item.Data)
	if err != nil {
		return err
	}
	plain, err := unpack(packed)
	if err != nil {
		return err
	}
	var read index
	err = json.Unmarshal(plain, &read, lenient)
	if read.Format > format {
		return fmt.Errorf("it has the format %d, so a newer loam wrote it", read.Format)
	}
	if err != nil || read.Format != format || slices.ContainsFunc(read.blobs(), func(b blob) bool { return !b.valid() }) {
		return ErrDamaged
	}
	b.index = read
	b.stale = stale
	for _, one := range read.blobs() {
		b.learn(one.names())
	}
	return nil
}

// Exists reports whether Load found an index, even one that it could not read.
func (b *Book) Exists() bool { return b.version != backend.Absent }

// update stores the index with a change, which is made again if another run has written it meanwhile.
func (b *Book) update(ctx context.Context, change func(*index)) error {
	for races := 1; ; races++ {
		next := b.index.clone()
		next.Format = format
		next.Reseal = next.Reseal || b.stale
		change(&next)
		err := b.store(ctx, next)
		if !errors.Is(err, backend.ErrChanged) || races == maxRaces {
			return err
		}
		err = b.Load(ctx)
		if err != nil {
			return err
		}
	}
}

func encode[T index | []Run](v T) []byte {
	text, _ := json.Marshal(v, lenient) // only a year past 9999 could fail
	return text
}

// packRuns is Pack for records, whose text it never holds whole.
func packRuns(runs []Run) []byte {
	return packWith(func(w io.Writer) { _ = json.MarshalWrite(w, runs, lenient) })
}

func (b *Book) store(ctx context.Context, next index) error {
	if text := encode(next.Runs); len(text) > pageSize {
		page, err := b.put(ctx, pageTag, Pack(text))
		if err != nil {
			return err
		}
		next.turnPage(page)
	}
	sealed, err := b.cipher.Seal(Pack(encode(next)))
	if err != nil {
		return err
	}
	version, err := b.putItem(ctx, indexName, sealed, b.version)
	if err == nil {
		b.index = next
		b.version = version
		b.stale = false
	}
	return err
}

// runs gives the runs that have ended, oldest first. With an error, it gives those that could be read.
func (b *Book) runs(ctx context.Context) ([]Run, error) {
	pages := make([][]Run, len(b.index.Pages))
	var all spawn.ErrGroup
	all.SetLimit(callsAtOnce)
	for i, page := range b.index.Pages {
		all.Go(func() error {
			text, err := b.read(ctx, page)
			if err == nil && json.Unmarshal(text, &pages[i], lenient) != nil {
				return ErrDamaged
			}
			return err
		})
	}
	err := all.Wait()
	return distinct(slices.Concat(append(pages, b.index.Runs)...)), err
}

func distinct(runs []Run) []Run {
	seen := make(map[string]bool, len(runs))
	return slices.DeleteFunc(runs, func(r Run) bool {
		again := seen[r.ID]
		seen[r.ID] = true
		return again
	})
}

// Versions lists those that are kept, oldest first.
func (b *Book) Versions() []Version { return slices.Clone(b.index.Versions) }

// Earlier lists the versions other than that of the state as the records leave it.
func (b *Book) Earlier() []Version {
	return slices.DeleteFunc(b.Versions(), func(v Version) bool { return b.index.Last != nil && v.Hash == b.index.Last.Hash })
}

// State reads a version.
func (b *Book) State(ctx context.Context, v Version) (*state.State, error) {
	text, err := b.read(ctx, v.Blob)
	if err != nil {
		return nil, err
	}
	s, err := state.Decode(text)
	if err == nil && markOf(s) != v.Mark {
		return nil, fmt.Errorf("%w: it holds another state than the index says", ErrDamaged)
	}
	return s, err
}

// Stored is a state as a backend has it. State is nil for none.
type Stored struct {
	State *state.State
	// Hash is that of its text.
	Hash string
	// Packed is that text after Pack, if the caller has it at hand.
	Packed []byte
}

func (s Stored) stamp() *stamp { return &stamp{markOf(s.State), s.Hash} }

func (b *Book) putVersion(ctx context.Context, s Stored) (Version, error) {
	if s.Packed == nil {
		s.Packed = Pack(state.EncodeParts(s.State)...)
	}
	stored, err := b.put(ctx, lineageTag(s.State.Lineage), s.Packed)
	v := Version{stamp: *s.stamp(), Name: newID()[:6], Kept: now(), Objects: len(s.State.Objects), Blob: stored}
	return v, err
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
