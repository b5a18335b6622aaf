package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/base/bom"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/state"
)

// heading is what a state, sealed or not, says of itself in its first bytes.
type heading struct {
	lineage string
	serial  uint64
	sealed  bool
}

// headingOf reads as far as the text goes. It fails for what does not begin as a state.
func headingOf(text []byte) (h heading, ok bool) {
	dec := jsontext.NewDecoder(bytes.NewReader(text))
	token, err := dec.ReadToken()
	if err != nil || token.Kind() != '{' {
		return h, false
	}
	for err == nil {
		token, err = dec.ReadToken()
		if err != nil {
			break
		}
		name := token.String()
		if name == "outputs" || name == "meta" {
			h.sealed = name == "meta"
			return h, true
		}
		token, err = dec.ReadToken()
		switch {
		case err != nil:
		case name == "serial" && token.Kind() == '0':
			h.serial, err = token.Uint()
		case name == "lineage":
			h.lineage = token.String()
		case name != "version" && name != "terraform_version":
			return h, false
		}
	}
	return h, errors.Is(err, io.ErrUnexpectedEOF)
}

// tore reports whether what is damaged can be an unfinished write of the journal's run, or of its recovery. Anything else,
// such as a gateway's page or a colleague's slip, may stand for a newer state.
func (h account) tore(found stored, cipher Cipher) bool {
	if !found.inPlace {
		return found.mixed
	}
	// A power cut leaves zeros where data had not reached the disk.
	text := bytes.TrimRight(found.raw, "\x00")
	if len(text) == 0 {
		return true
	}
	zeroed := bytes.IndexByte(text, 0) >= 0
	text = braced(text)
	head, ok := headingOf(text)
	related := slices.Contains([]string{"", h.base.Lineage, h.result.Lineage}, head.lineage)
	if !ok || !related || head.serial > max(h.base.Serial, h.result.Serial) {
		return false
	}
	if zeroed {
		return true
	}
	dec := jsontext.NewDecoder(bytes.NewReader(text), rawJSON)
	if err := dec.SkipValue(); err != nil {
		// Only a recovery writes the result's serial, and a colleague's next state would have the same.
		cut := errors.Is(err, io.ErrUnexpectedEOF)
		return cut && (head.serial != h.result.Serial || head.sealed || bytes.HasPrefix(state.Encode(h.result), text))
	}
	// The file had grown and was not yet rewritten, so a known state comes first, with the line break that it had.
	end := int(dec.InputOffset())
	for size := end; size <= min(end+len("\r\n"), len(text)); size++ {
		if first, err := parseStored(text[:size], cipher); err == nil && first.state != nil && first.known(h.hashes) {
			return true
		}
	}
	return false
}

// keepDamaged saves bytes that are about to be replaced, and that no backup will hold as they are not a state.
func (s *Store) keepDamaged(found stored) error {
	return durable.Replace(s.opts.Env, s.damagedPath(found), found.raw)
}

func (s *Store) damagedPath(found stored) string {
	return s.paths.stem + "." + hash(found.raw)[:8] + damagedSuffix
}

// damagedCopies are the files that keepDamaged has made of this state, also while it was in another backend.
func (s *Store) damagedCopies() (paths []string) {
	dir := s.opts.Env.Path(s.paths.dir)
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be changed either
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), filePrefix) || !strings.HasSuffix(e.Name(), damagedSuffix) {
			continue
		}
		path := filepath.Join(dir, e.Name())
		if strings.HasPrefix(e.Name(), filepath.Base(s.paths.stem)+".") || s.isOfLineage(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (s *Store) isOfLineage(damagedCopy string) bool {
	text, _ := s.readDamaged(damagedCopy) // what cannot be read is not known to be of this state
	head, _ := headingOf(braced(bom.Trim(text)))
	return head.lineage != "" && head.lineage == s.lineage
}

// readDamaged gives the bytes that were kept, without any seal that has been put around them since.
func (s *Store) readDamaged(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	plain, _, err := s.opts.Encryption.Open(data)
	if err != nil {
		return data, nil //nolint:nilerr // damaged bytes are not expected to open
	}
	return plain, nil
}

// braced puts back the brace that durable.Overwrite writes last.
func braced(text []byte) []byte {
	if len(text) == 0 || text[0] != 0 {
		return text
	}
	return slices.Concat([]byte("{"), text[1:])
}

// SerialOf reads no more than the first bytes of a state, sealed or not. Its lineage is empty if they do not say.
func SerialOf(text []byte) (lineage string, serial uint64) {
	h, ok := headingOf(text)
	if !ok {
		return "", 0
	}
	return h.lineage, h.serial
}
