package store

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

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
	if text[0] == 0 { // as it is during durable.Overwrite
		text = slices.Concat([]byte("{"), text[1:])
	}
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
	return s.paths.stem + "." + hash(found.raw)[:8] + ".damaged"
}

// SerialOf reads no more than the first bytes of a state, sealed or not. Its lineage is empty if they do not say.
func SerialOf(text []byte) (lineage string, serial uint64) {
	h, ok := headingOf(text)
	if !ok {
		return "", 0
	}
	return h.lineage, h.serial
}
