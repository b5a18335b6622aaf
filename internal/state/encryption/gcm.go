package encryption

import (
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"fmt"
)

// aesGCM puts a random nonce before what it seals.
type aesGCM struct{ aad []byte }

func checkAESLength(n int) error {
	if n != 16 && n != 24 && n != 32 {
		return fmt.Errorf("aes_gcm needs a key of 16, 24 or 32 bytes, and this one has %d", n)
	}
	return nil
}

func gcm(secret []byte) (cipher.AEAD, error) {
	if err := checkAESLength(len(secret)); err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (g aesGCM) seal(secret, plain []byte) ([]byte, error) {
	aead, err := gcm(secret)
	if err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, plain, g.aad), nil
}

func (g aesGCM) open(secret, sealed []byte) ([]byte, error) {
	aead, err := gcm(secret)
	if err != nil {
		return nil, err
	}
	plain, err := aead.Open(nil, nil, sealed, g.aad)
	if err != nil {
		return nil, otherKey{errors.New("the key or passphrase is wrong, or the data was altered")}
	}
	return plain, nil
}
