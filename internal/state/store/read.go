package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/base/bom"
	"github.com/loam-iac/loam/internal/base/rope"
	"github.com/loam-iac/loam/internal/base/sys/filelock"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
)

// stored is what a slot holds.
type stored struct {
	// state is nil if there is none, or none that can be read.
	state *state.State
	plain []byte
	// seal is the hash of the text as it is stored, if that is encrypted. stale marks one that only a fallback could read.
	seal  string
	stale bool
	// empty and damage tell those cases from a slot that holds nothing at all.
	empty  bool
	damage error
	// raw is set with damage. inPlace and mixed say whether a write that was cut off can be its cause.
	raw            []byte
	inPlace, mixed bool
	version        backend.Version
	timing         backend.Timing
	// rebuilt marks a state whose write was cut off, and that was read from its whole copy.
	rebuilt bool
}

// parseStored fails only for what is whole but cannot be read, such as a newer format or a wrong key.
// Nothing may repair or overwrite that.
func parseStored(raw []byte, cipher Cipher) (stored, error) {
	if len(bytes.TrimSpace(bom.Trim(raw))) == 0 {
		return stored{empty: raw != nil}, nil
	}
	raw = bom.Trim(raw)
	plain, stale, err := cipher.Open(raw)
	if err != nil {
		if jsontext.Value(raw).IsValid(rawJSON) {
			return stored{}, err
		}
		plain = raw
	}
	s, err := state.Decode(plain)
	if errors.Is(err, state.ErrDamaged) {
		return stored{damage: err, raw: raw}, nil
	}
	return stored{state: s, plain: plain, seal: sealOf(rope.Rope{plain}, rope.Rope{raw}), stale: stale}, err
}

// sealOf is empty for a text that is stored plain.
func sealOf(plain, sealed rope.Rope) string {
	if slices.EqualFunc(plain, sealed, bytes.Equal) {
		return ""
	}
	return hash(sealed...)
}

func parseContent(slot backend.Slot, content backend.Content, cipher Cipher) (stored, error) {
	found, err := parseStored(content.Data, cipher)
	_, found.inPlace = slot.(backend.File)
	found.mixed = content.Mixed
	found.version = content.Version
	found.timing = content.Timing
	return found, err
}

// readStored waits out a write in progress, which a reader with no lock can meet in a file.
func readStored(ctx context.Context, slot backend.Slot, cipher Cipher, locked bool) (stored, error) {
	file, inPlace := slot.(backend.File)
	for tries := 1; ; tries++ {
		content, err := slot.Read(ctx)
		if err != nil {
			return stored{}, err
		}
		var whole []byte
		if content.Mixed {
			whole, err = readWhole(ctx, slot, content.Version)
			if err != nil {
				return stored{}, err
			}
		}
		if whole != nil {
			content.Data = whole
		}
		found, err := parseContent(slot, content, cipher)
		found.rebuilt = whole != nil
		if found.damage == nil || locked || !inPlace || tries == 20 || tries > 1 && !filelock.Held(file.Env().Path(file.Path())) {
			return found, err
		}
		time.Sleep(time.Duration(tries) * 5 * time.Millisecond)
	}
}

// usable is an error if the slot is damaged, or is empty although its backup shows that objects existed.
func (f stored) usable(slot backend.Slot, cipher Cipher) error {
	if f.damage == nil && !f.empty {
		return nil
	}
	backup := goodBackup(slot, cipher)
	restore := fmt.Sprintf("To restore the state from before the last change, copy %s over %s", backup, slot.Location())
	switch {
	case f.damage != nil && backup != "":
		return fmt.Errorf("%w.\n\n%s", f.damage, restore)
	case f.damage != nil:
		return fmt.Errorf("%w.\n\nMend it, or restore an earlier copy", f.damage)
	case backup != "":
		return fmt.Errorf("it is empty, but its backup is not, so objects may exist.\n\n%s. To start from nothing, delete the empty file",
			restore)
	}
	return nil
}

// Peek reads another configuration's state, with no lock and no journal. It gives nil if there is none. cipher may be nil.
func Peek(ctx context.Context, b backend.Backend, workspace string, cipher Cipher) (*state.State, error) {
	if cipher == nil {
		cipher = noCipher{}
	}
	slot, err := b.Slot(workspace)
	if err != nil {
		return nil, err
	}
	found, err := readStored(ctx, slot, cipher, false)
	if err == nil {
		err = found.usable(slot, cipher)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", slot.Location(), err)
	}
	return found.state, nil
}
