package store

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/base/rope"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/state"
)

// A journal is this line, then one line for each durable write: a CRC-32 in hex, a space, and a sealed batch.
// Each line is synced before the next is begun, so only the last can be torn.
const (
	journalMagic  = "loam journal "
	journalHeader = journalMagic + "2\n"
	// Version 1 has no entries of runs, places and actions, and is otherwise the same.
	firstHeader = journalMagic + "1\n"
)

type batchJSON[Entry any] struct {
	Entries []Entry `json:"entries"`
	// Encryption is only ever read, from a batch that was not opened.
	Encryption string `json:"encryption_version,omitzero"`
}

var rawJSON = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))

// journal makes its file on the first append, so a run that changes nothing costs nothing.
type journal struct {
	env    sys.Env
	path   string
	cipher Cipher
	// start gives the entries that open the file. It is nil once they are written.
	start func() []entry
	file  *os.File
	size  int64
}

const sumLength = 9

func checksum(payload ...[]byte) []byte {
	sum := crc32.NewIEEE()
	_, _ = rope.Rope(payload).WriteTo(sum)
	return fmt.Appendf(nil, "%08x ", sum.Sum32())
}

func lineOf(cipher Cipher, entries []entry) (rope.Rope, error) {
	var batch batchJSON[writtenEntry]
	bulk := 0
	for _, e := range entries {
		written := e.encode()
		batch.Entries = append(batch.Entries, written)
		bulk += written.State.Bulk() + written.Objects.Bulk()
	}
	plain, err := state.Marshal(batch, bulk, rawJSON)
	if err != nil {
		return nil, err
	}
	payload, err := seal(cipher, plain)
	if err != nil {
		return nil, err
	}
	return slices.Concat(rope.Rope{checksum(payload...)}, payload, rope.Rope{[]byte("\n")}), nil
}

// writeJournal replaces the journal, all or nothing, with a line for each batch.
func writeJournal(env sys.Env, path string, cipher Cipher, batches ...[]entry) (size int64, err error) {
	parts := rope.Rope{[]byte(journalHeader)}
	for _, batch := range batches {
		line, err := lineOf(cipher, batch)
		if err != nil {
			return 0, err
		}
		parts = append(parts, line...)
	}
	return int64(parts.Len()), durable.Replace(env, path, parts...)
}

func (j *journal) append(entries []entry) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot write the journal: %w", err)
		}
	}()
	if j.start != nil {
		j.size, err = writeJournal(j.env, j.path, j.cipher, j.start(), entries)
		if err == nil {
			j.start = nil
		}
		return err
	}
	if j.file == nil {
		j.file, err = os.OpenFile(j.env.Path(j.path), os.O_WRONLY, 0)
		if err != nil {
			return sys.Named(j.path, err)
		}
	}
	line, err := lineOf(j.cipher, entries)
	if err == nil {
		err = sys.Named(j.path, durable.Append(j.file, j.size, line))
	}
	if err == nil {
		j.size += int64(line.Len())
	}
	return err
}

func (j *journal) close() {
	if j.file != nil {
		_ = j.file.Close() // every write was synced
		j.file = nil
	}
}

// parseJournal drops a torn last line, whose writer was never told that it was durable.
func parseJournal(data []byte, cipher Cipher) (entries []entry, err error) {
	rest, ok := bytes.CutPrefix(data, []byte(journalHeader))
	if !ok {
		rest, ok = bytes.CutPrefix(data, []byte(firstHeader))
	}
	switch {
	case ok:
	case bytes.HasPrefix([]byte(journalHeader), data), bytes.HasPrefix([]byte(firstHeader), data):
		return nil, nil
	case bytes.HasPrefix(data, []byte(journalMagic)):
		return nil, errors.New("line 1: a newer loam wrote it; use that one to recover")
	default:
		return nil, errors.New("line 1: it is not a journal")
	}
	for number := 2; len(rest) > 0; number++ {
		var line []byte
		line, rest, _ = bytes.Cut(rest, []byte("\n"))
		payload, whole := payloadOf(line)
		if !whole && len(rest) == 0 {
			break
		}
		if !whole {
			return nil, fmt.Errorf("line %d is damaged", number)
		}
		batch, err := parseBatch(payload, cipher)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		entries = append(entries, batch...)
	}
	return entries, nil
}

// parseRemnant reads the lines that are whole in a piece of a journal, which may begin and end anywhere.
func parseRemnant(data []byte, cipher Cipher) (entries []entry, _ error) {
	for line := range bytes.SplitSeq(data, []byte("\n")) {
		payload, whole := payloadOf(line)
		if !whole {
			continue
		}
		batch, err := parseBatch(payload, cipher)
		if err != nil {
			return nil, err
		}
		entries = append(entries, batch...)
	}
	return entries, nil
}

func payloadOf(line []byte) (_ []byte, whole bool) {
	if len(line) < sumLength {
		return nil, false
	}
	return line[sumLength:], bytes.Equal(line[:sumLength], checksum(line[sumLength:]))
}

func parseBatch(payload []byte, cipher Cipher) ([]entry, error) {
	plain, _, err := cipher.Open(payload)
	if err != nil {
		return nil, err
	}
	var batch batchJSON[readEntry]
	if json.Unmarshal(plain, &batch, rawJSON) != nil {
		return nil, errors.New("it is not a list of entries")
	}
	if batch.Encryption != "" {
		return nil, errors.New("it is encrypted, and no encryption block or TF_ENCRYPTION gives a key for it")
	}
	entries := make([]entry, len(batch.Entries))
	for i, j := range batch.Entries {
		entries[i], err = decodeEntry(j)
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}
