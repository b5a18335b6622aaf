package planfile

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
)

func pack(members map[string][]byte) ([]byte, error) {
	size := 0
	for _, data := range members {
		size += len(data) + 256
	}
	out := bytes.NewBuffer(make([]byte, 0, size))
	archive := zip.NewWriter(out)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		data := members[name]
		w, err := archive.CreateRaw(&zip.FileHeader{
			Name: name, CRC32: crc32.ChecksumIEEE(data), CompressedSize64: uint64(len(data)), UncompressedSize64: uint64(len(data)),
		})
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}

// unpack never gives more bytes than it was given, so no archive can blow up in memory.
func unpack(data []byte) (map[string][]byte, error) {
	if !bytes.HasPrefix(data, []byte("PK")) {
		return nil, fmt.Errorf("%w, or it is encrypted and no key for it is configured", ErrNotPlan)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, damaged(err)
	}
	has := func(name string) bool {
		return slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == name })
	}
	ours := has(manifestName) || has(estateName)
	if has(peerName) && !ours {
		return nil, errors.New(
			"it was made by Terraform or OpenTofu, whose plan files only they can read; make one with `loam plan -out=FILE`",
		)
	}
	if !ours {
		return nil, fmt.Errorf("%w: the archive has no %s", ErrNotPlan, manifestName)
	}
	members := make(map[string][]byte, len(archive.File))
	room := uint64(len(data))
	for _, f := range archive.File {
		if f.Method != zip.Store || f.UncompressedSize64 > room {
			return nil, damaged(errors.New("it was packed anew"))
		}
		room -= f.UncompressedSize64
		content, err := contentOf(f, data)
		if err != nil {
			return nil, damaged(err)
		}
		members[f.Name] = content
	}
	return members, nil
}

// contentOf leaves the largest member where it lies. The others are copied, so that they do not keep it in memory.
func contentOf(f *zip.File, archive []byte) ([]byte, error) {
	from, err := f.DataOffset()
	if err != nil {
		return nil, err
	}
	to := from + int64(f.UncompressedSize64)
	if from < 0 || to > int64(len(archive)) {
		return nil, io.ErrUnexpectedEOF
	}
	content := archive[from:to:to]
	if crc32.ChecksumIEEE(content) != f.CRC32 {
		return nil, zip.ErrChecksum
	}
	if len(content) < len(archive)/2 {
		return bytes.Clone(content), nil
	}
	return content, nil
}
