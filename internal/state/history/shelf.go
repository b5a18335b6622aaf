package history

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/loam-iac/loam/internal/base/rope"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/state/backend"
)

const (
	indexName   = "history"
	piecePrefix = indexName + "-"

	// callTimeout bounds a call for one item. None is tried again, as a run must not wait long for its history.
	callTimeout = 20 * time.Second
	callsAtOnce = 8
	// maxUnpacked is far above any real state.
	maxUnpacked = 2 << 30
)

// IsItem reports whether an item beside a state belongs to its history.
func IsItem(name string) bool { return name == indexName || strings.HasPrefix(name, piecePrefix) }

// Cipher is the state's.
type Cipher interface {
	Seal(plain []byte) ([]byte, error)
	Open(sealed []byte) (plain []byte, stale bool, err error)
}

// ErrDamaged is wrapped by the error for a part of a history that is missing or cannot be made sense of.
var ErrDamaged = errors.New("it is damaged")

// blob is bytes of any length: compressed, sealed, and cut into the items "history-ID-1" and so on.
type blob struct {
	ID     string `json:"id"`
	Pieces int    `json:"pieces"`
}

func (b blob) names() []string {
	names := make([]string, b.Pieces)
	for i := range names {
		names[i] = piecePrefix + b.ID + "-" + strconv.Itoa(i+1)
	}
	return names
}

func (b blob) valid() bool {
	return b.Pieces > 0 && b.Pieces <= 2*maxUnpacked/backend.MaxItem && len(b.ID) == idLength && strings.Trim(b.ID, idLetters) == ""
}

const (
	idLength  = 12
	idLetters = "abcdefghijklmnopqrstuvwxyz234567"
)

func newID() string { return strings.ToLower(rand.Text()[:idLength]) }

// A blob's ID begins with a tag, which says what it holds even to one who has no key: pageTag, or that of a lineage.
const (
	pageTag   = "page"
	tagLength = len(pageTag)
)

func lineageTag(lineage string) string {
	sum := sha256.Sum256([]byte(lineage))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:tagLength])
}

// OnlyOthers reports whether the room holds versions, and none of this lineage. It needs no key.
func (b *Book) OnlyOthers(lineage string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	own := piecePrefix + lineageTag(lineage)
	others := false
	for name := range b.known {
		if strings.HasPrefix(name, own) {
			return false
		}
		others = others || !strings.HasPrefix(name, piecePrefix+pageTag)
	}
	return others
}

// Pack compresses what is to be kept.
func Pack(plain ...[]byte) []byte {
	return packWith(func(w io.Writer) { _, _ = rope.Rope(plain).WriteTo(w) }) // a buffer takes all
}

func packWith(write func(io.Writer)) []byte {
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	write(packer)
	_ = packer.Close()
	return packed.Bytes()
}

func unpack(packed []byte) ([]byte, error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	plain, err := io.ReadAll(io.LimitReader(unpacker, maxUnpacked))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return plain, nil
}

// shelf moves blobs to and from the room beside a state.
type shelf struct {
	room   backend.Annex
	cipher Cipher

	mu sync.Mutex
	// known are the pieces that may exist.
	known map[string]bool
}

func (s *shelf) learn(names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		if strings.HasPrefix(name, piecePrefix) {
			s.known[name] = true
		}
	}
}

func (s *shelf) list(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	names, err := s.room.List(ctx)
	s.learn(names)
	return err
}

func (s *shelf) getItem(ctx context.Context, name string) (backend.Content, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return s.room.Get(ctx, name)
}

func (s *shelf) putItem(ctx context.Context, name string, data []byte, over backend.Version) (backend.Version, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return s.room.Put(ctx, name, data, over)
}

func (s *shelf) removeItems(ctx context.Context, names ...string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout+time.Duration(len(names))*100*time.Millisecond)
	defer cancel()
	return s.room.Remove(ctx, names...)
}

func (s *shelf) put(ctx context.Context, tag string, packed []byte) (blob, error) {
	sealed, err := s.cipher.Seal(packed)
	if err != nil {
		return blob{}, err
	}
	pieces := slices.Collect(slices.Chunk(sealed, backend.MaxItem))
	b := blob{tag + newID()[tagLength:], len(pieces)}
	s.learn(b.names()) // a write that seems to fail may land
	all, ctx := spawn.WithContext(ctx)
	all.SetLimit(callsAtOnce)
	for i, name := range b.names() {
		all.Go(func() error {
			_, err := s.putItem(ctx, name, pieces[i], backend.Absent)
			if errors.Is(err, backend.ErrChanged) {
				return nil // nobody else has this name, so a first try has landed
			}
			return err
		})
	}
	return b, all.Wait()
}

// get gives a blob as Pack made it.
func (s *shelf) get(ctx context.Context, b blob) ([]byte, error) {
	pieces := make([][]byte, b.Pieces)
	all, ctx := spawn.WithContext(ctx)
	all.SetLimit(callsAtOnce)
	for i, name := range b.names() {
		all.Go(func() error {
			item, err := s.getItem(ctx, name)
			pieces[i] = item.Data
			if err == nil && item.Data == nil {
				return fmt.Errorf("%w: the item %s is missing", ErrDamaged, name)
			}
			return err
		})
	}
	err := all.Wait()
	if err != nil {
		return nil, err
	}
	packed, _, err := s.cipher.Open(slices.Concat(pieces...))
	return packed, err
}

func (s *shelf) read(ctx context.Context, b blob) ([]byte, error) {
	packed, err := s.get(ctx, b)
	if err != nil {
		return nil, err
	}
	return unpack(packed)
}

// sweep removes every piece that is not of these blobs.
func (s *shelf) sweep(ctx context.Context, wanted []blob) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := map[string]bool{}
	for _, b := range wanted {
		for _, name := range b.names() {
			kept[name] = true
		}
	}
	var stray []string
	for name := range s.known {
		if !kept[name] {
			stray = append(stray, name)
		}
	}
	if len(stray) == 0 {
		return nil
	}
	err := s.removeItems(ctx, stray...)
	if err == nil {
		s.known = kept
	}
	return err
}
