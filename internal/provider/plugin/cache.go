package plugin

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime"
)

// A cache file is this header, a CRC-32 of the rest, the length of the schema answer, and then the provider's two answers as it sent them.
const cacheHeader = "loam schemas 1\n"

// cachePath is "" for a provider whose schemas may change under the same name.
func (c Config) cachePath() string {
	if c.Hash == "" || c.Reattach != nil {
		return ""
	}
	dir := c.CacheDir
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		dir = filepath.Join(base, "loam", "schemas")
	}
	// The environment is part of the key because it can switch a provider's features.
	key := fmt.Appendf(nil, "%q %q %q %s/%s %q", cacheHeader, c.Hash, filepath.Base(c.Executable), runtime.GOOS, runtime.GOARCH, c.Env)
	return filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256(key)))
}

// readCache is nil if the file is missing, damaged or of another version.
func readCache(path string) *catalog {
	data, err := os.ReadFile(path)
	data, ok := bytes.CutPrefix(data, []byte(cacheHeader))
	if err != nil || !ok || len(data) < 8 || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(data[4:]) {
		return nil
	}
	n, answers := binary.BigEndian.Uint32(data[4:]), data[8:]
	if uint64(n) > uint64(len(answers)) {
		return nil
	}
	c, _ := newCatalog(description{schemas: answers[:n], identities: answers[n:]})
	return c
}

// writeCache replaces the file in one step, so that concurrent runs see all of it or none. The checksum stands in for an fsync.
func writeCache(path string, d description) error {
	if path == "" {
		return nil
	}
	body := append(append(binary.BigEndian.AppendUint32(nil, uint32(len(d.schemas))), d.schemas...), d.identities...)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), "new-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, headErr := f.Write(binary.BigEndian.AppendUint32([]byte(cacheHeader), crc32.ChecksumIEEE(body)))
	_, bodyErr := f.Write(body)
	if err := errors.Join(headErr, bodyErr, f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
