package modules

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/loam-iac/loam/internal/install/unpack"
)

// archive is what a URL says of the file that it names. format is empty if that is no archive.
type archive struct{ format, checksum string }

var errChecksumOfFolder = errors.New("checksum applies only to an archive")

func takeArchive(u *url.URL) archive {
	a := archive{cmp.Or(take(u, "archive"), unpack.Format(u.Path)), take(u, "checksum")}
	if a.format == "false" {
		a.format = ""
	}
	return a
}

func (a archive) unpack(file, dir string) error {
	if a.checksum != "" {
		if err := verify(file, a.checksum); err != nil {
			return err
		}
	}
	return unpack.Archive(file, a.format, dir)
}

func verify(file, checksum string) error {
	want := checksum[strings.Index(checksum, ":")+1:]
	var h hash.Hash
	for _, candidate := range []hash.Hash{md5.New(), sha1.New(), sha256.New(), sha512.New()} {
		if len(want) == 2*candidate.Size() {
			h = candidate
		}
	}
	if h == nil || strings.HasPrefix(checksum, "file:") {
		return errors.New("checksum must be an md5, sha1, sha256 or sha512 sum in hex; checksum files are not supported")
	}
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if _, err := io.Copy(h, f); err != nil {
		return err
	}
	if got := hex.EncodeToString(h.Sum(nil)); !strings.EqualFold(got, want) {
		return fmt.Errorf("the archive's checksum is %s, not the one that the source gives", got)
	}
	return nil
}
