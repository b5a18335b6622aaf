package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/base/rope"
	"github.com/loam-iac/loam/internal/state/backend"
)

// Where a state takes several writes, it is first stored whole in the annex: compressed, after the version that it is to
// replace, and cut into items "whole-NAME-1" and so on. That version stays until the last write, so it tells which copy fits.
const wholePrefix = "whole-"

// write stores a sealed state over a version. The caller holds saving, or is opening the store.
func (s *Store) write(parts rope.Rope, over backend.Version) error {
	if s.file != nil {
		return s.file.WriteParts(s.ctx, parts)
	}
	sealed := parts.Bytes()
	if parted, ok := s.slot.(backend.Parted); ok && s.annex != nil && !s.opts.LocalJournal && parted.Splits(sealed) {
		if err := s.storeWhole(sealed, over); err != nil && !errors.Is(err, backend.ErrNoRoom) {
			return err
		}
	}
	ctx, cancel := s.call(len(sealed))
	defer cancel()
	if err := s.slot.Write(ctx, sealed, over); err != nil {
		return err
	}
	s.dropWholes()
	return nil
}

func (s *Store) storeWhole(sealed []byte, over backend.Version) error {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	packer.Extra = []byte(over)
	_, err := packer.Write(sealed)
	if err := errors.Join(err, packer.Close()); err != nil {
		return err
	}
	ctx, cancel := s.call(packed.Len())
	defer cancel()
	stem := wholePrefix + hash(packed.Bytes())[:12]
	for i, piece := range slices.Collect(slices.Chunk(packed.Bytes(), backend.MaxItem)) {
		name := segmentName(stem, i+1)
		s.wholes = append(s.wholes, name)
		if _, err := s.annex.Put(ctx, name, piece, backend.AnyVersion); err != nil {
			return err
		}
	}
	return nil
}

// dropWholes leaves what it cannot remove for the next write, or the next run.
func (s *Store) dropWholes() {
	if len(s.wholes) == 0 {
		return
	}
	ctx, cancel := s.call(0)
	defer cancel()
	if s.annex.Remove(ctx, s.wholes...) == nil {
		s.wholes = nil
	}
}

// readWhole gives a state that was being written over this version, or nil.
func readWhole(ctx context.Context, slot backend.Slot, version backend.Version) ([]byte, error) {
	annexed, ok := slot.(backend.Annexed)
	if !ok {
		return nil, nil
	}
	v, err := surveyAnnex(ctx, annexed.Annex())
	if err != nil {
		return nil, err
	}
	pieces := map[string][]string{}
	for _, name := range v.wholes {
		stem := name[:strings.LastIndexByte(name, '-')]
		pieces[stem] = append(pieces[stem], segmentName(stem, len(pieces[stem])+1))
	}
	var best []byte
	var highest uint64
	for _, names := range pieces {
		packed, err := fetch(ctx, annexed.Annex(), names)
		if err != nil && !errors.Is(err, errRaced) {
			return nil, err
		}
		sealed := unpackWhole(packed, version)
		if head, ok := headingOf(sealed); ok && (best == nil || head.serial > highest) {
			best = sealed
			highest = head.serial
		}
	}
	return best, nil
}

// unpackWhole gives nil for a copy that is cut short, or is of another write.
func unpackWhole(packed []byte, version backend.Version) []byte {
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil || string(unpacker.Extra) != string(version) {
		return nil
	}
	sealed, err := io.ReadAll(unpacker)
	if err != nil {
		return nil
	}
	return sealed
}
