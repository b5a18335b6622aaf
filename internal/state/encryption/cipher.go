package encryption

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const envelopeVersion = "v0"

// ErrOtherKey is wrapped by the error for data that is certain not to open with these settings, however often that is tried.
var ErrOtherKey = errors.New("it is sealed in another way")

// otherKey is ErrOtherKey, in words of its own.
type otherKey struct{ error }

func (otherKey) Is(target error) bool { return target == ErrOtherKey }

// envelope is sealed data. That of a state repeats its serial and lineage, which some servers read.
type envelope struct {
	Serial  jsontext.Value    `json:"serial,omitzero"`
	Lineage jsontext.Value    `json:"lineage,omitzero"`
	Meta    map[string][]byte `json:"meta"`
	Data    []byte            `json:"encrypted_data"`
	Version string            `json:"encryption_version"`
}

// Cipher seals with its first method, and opens with any. A nil Cipher passes plain data through. It is safe for concurrent use.
type Cipher struct {
	methods []method
	// persevere is the builder's.
	persevere func() bool
	// proven is set once the first method has opened what it sealed.
	proven atomic.Bool
}

// method has no scheme if it does not encrypt. An external one may have no key.
type method struct {
	name   string
	scheme scheme
	key    *key
}

// scheme is a kind of method.
type scheme interface {
	seal(secret, plain []byte) ([]byte, error)
	open(secret, sealed []byte) ([]byte, error)
}

func (m method) isPlain() bool { return m.scheme == nil }

// runsProgram reports whether the method, or any key that it needs, is a user's program.
func (m method) runsProgram() bool {
	_, external := m.scheme.(methodPrograms)
	for k := m.key; k != nil; k = k.parent {
		external = external || k.isProgram()
	}
	return external
}

// Encrypts reports whether Seal does anything.
func (c *Cipher) Encrypts() bool { return c != nil && !c.methods[0].isPlain() }

// Seal takes JSON or a plan's archive. What it encrypts becomes one line of JSON.
func (c *Cipher) Seal(plain []byte) ([]byte, error) {
	if !c.Encrypts() {
		return plain, nil
	}
	c.persevere()
	m := c.methods[0]
	e, err := m.seal(plain)
	if err != nil {
		return nil, err
	}
	// A program that cannot undo its work would lose the state for good, and nobody would know until the next run.
	if m.runsProgram() && !c.proven.Load() {
		back, err := m.open(e)
		if err == nil && !bytes.Equal(back, plain) {
			err = errors.New("other data comes back")
		}
		if err != nil {
			return nil, fmt.Errorf("%s cannot decrypt what it encrypts: %w", m.name, err)
		}
		c.proven.Store(true)
	}
	e.copyHeader(plain)
	return json.Marshal(e, json.Deterministic(true))
}

func (m method) seal(plain []byte) (e envelope, err error) {
	e = envelope{Meta: map[string][]byte{}, Version: envelopeVersion}
	var secret []byte
	if m.key != nil {
		secret, err = m.key.forSealing(e.Meta)
	}
	if err != nil {
		return e, fmt.Errorf("cannot get a key for %s: %w", m.name, err)
	}
	e.Data, err = m.scheme.seal(secret, plain)
	if err != nil {
		return e, fmt.Errorf("cannot encrypt with %s: %w", m.name, err)
	}
	return e, nil
}

// copyHeader reads only the simple values that a state starts with.
func (e *envelope) copyHeader(plain []byte) {
	dec := jsontext.NewDecoder(bytes.NewReader(plain))
	if token, err := dec.ReadToken(); err != nil || token.Kind() != '{' {
		return
	}
	for dec.PeekKind() == '"' {
		token, err := dec.ReadToken()
		if err != nil {
			return
		}
		name := token.String()
		if kind := dec.PeekKind(); kind != '"' && kind != '0' {
			return
		}
		switch v, _ := dec.ReadValue(); name {
		case "serial":
			e.Serial = v.Clone()
		case "lineage":
			e.Lineage = v.Clone()
		}
	}
}

// CheckPlain is the error that Open gives for data that is not encrypted, if any.
func (c *Cipher) CheckPlain() error {
	_, _, err := c.Open(nil)
	return err
}

// advice ends the error for data that is plain, that has no key, or that has another.
type advice struct{ plain, keyless, otherKey string }

var ownAdvice = advice{
	plain:    `To encrypt it, declare method "unencrypted" "old" {} and name that in a fallback block for one apply`,
	keyless:  "no encryption block or TF_ENCRYPTION gives a key for it",
	otherKey: "If that is because the key has changed, keep the old method in a fallback block for one apply",
}

var remoteAdvice = advice{
	plain: `To read it, name a method "unencrypted" for this data source in remote_state_data_sources`,
	keyless: "this data source has no key for it. Name its method in the encryption block or TF_ENCRYPTION, " +
		"as in remote_state_data_sources { default { method = ... } }",
	otherKey: "In remote_state_data_sources, give this data source the method that the state is written with",
}

// Foreign opens the state of another configuration, for which the remedies differ. Its Cipher may be nil.
type Foreign struct{ *Cipher }

// Open is that of the Cipher.
func (f Foreign) Open(data []byte) (plain []byte, stale bool, err error) {
	return f.open(data, remoteAdvice)
}

// Open also reports whether the data is stale, as it is when a fallback had to read it.
func (c *Cipher) Open(data []byte) (plain []byte, stale bool, err error) {
	return c.open(data, ownAdvice)
}

func (c *Cipher) open(data []byte, remedy advice) (plain []byte, stale bool, err error) {
	var e envelope
	if bytes.Contains(data, []byte(`"encryption_version"`)) {
		if err := json.Unmarshal(data, &e); err != nil && bytes.Contains(data, []byte(`"encrypted_data"`)) {
			return nil, false, errors.New("it is encrypted, but damaged")
		}
	}
	switch {
	case e.Version == "" && c == nil:
		return data, false, nil
	case e.Version == "" && slices.ContainsFunc(c.methods, method.isPlain):
		return data, !c.methods[0].isPlain(), nil
	case e.Version == "":
		return nil, false, otherKey{errors.New("it is not encrypted, and the encryption settings accept only what is. " + remedy.plain)}
	case e.Version != envelopeVersion:
		return nil, false, fmt.Errorf("it is encrypted in the format %.20q, which this loam does not know", e.Version)
	}
	var failures []string
	certain := true
	if c != nil {
		for i, m := range c.methods {
			if m.isPlain() {
				continue
			}
			plain, err = m.open(e)
			if err == nil {
				return plain, i > 0, nil
			}
			if errors.Is(err, context.Canceled) {
				return nil, false, errors.New("loam was interrupted while decrypting it")
			}
			failures = append(failures, m.name+": "+err.Error())
			certain = certain && errors.Is(err, ErrOtherKey)
		}
	}
	if len(failures) == 0 {
		return nil, false, otherKey{errors.New("it is encrypted, and " + remedy.keyless)}
	}
	err = fmt.Errorf("it cannot be decrypted (%s). %s", strings.Join(failures, "; "), remedy.otherKey)
	if certain {
		err = otherKey{err}
	}
	return nil, false, err
}

func (m method) open(e envelope) (_ []byte, err error) {
	var secret []byte
	if m.key != nil {
		secret, err = m.key.forOpening(e.Meta)
	}
	if err != nil {
		return nil, err
	}
	return m.scheme.open(secret, e.Data)
}
