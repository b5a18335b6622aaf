package modules

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/bgentry/go-netrc/netrc"

	"github.com/loam-iac/loam/internal/install/registry"
	"github.com/loam-iac/loam/internal/install/unpack"
)

const maxHops = 10

// fetch makes dir hold the package. It may leave scratch files at dir plus a suffix.
func (in *Installer) fetch(pkg location, dir string, hops int) error {
	u := *pkg.url
	switch method := pkg.method(); method {
	case "git":
		return cloneGit(in.ctx, u, dir)
	case "hg":
		return cloneMercurial(in.ctx, u, dir)
	case "s3":
		return fetchS3(in.ctx, u, dir)
	case "file":
		return fetchFile(u, dir)
	case "http", "https":
		a := takeArchive(&u)
		addNetrcLogin(&u)
		if a.format == "" && a.checksum != "" {
			return errChecksumOfFolder
		}
		if a.format == "" {
			return in.follow(&u, pkg.tokenHost, dir, hops)
		}
		if _, err := in.client.Download(in.ctx, &u, pkg.tokenHost, dir+".archive", nil); err != nil {
			return err
		}
		return a.unpack(dir+".archive", dir)
	case "gcs":
		return errors.New("loam cannot fetch modules from Google Cloud Storage (gcs::); serve the archive over https or from a registry")
	case "oci":
		return errors.New("loam cannot fetch modules from OCI registries (oci://); use a module registry, git, https or s3")
	default:
		return fmt.Errorf("%q is not a way to fetch modules; use git, hg, https or s3", method)
	}
}

// take removes a parameter that is meant for loam. A query without it keeps its bytes, which may be signed.
func take(u *url.URL, name string) string {
	query := u.Query()
	value := query.Get(name)
	if query.Has(name) {
		query.Del(name)
		u.RawQuery = query.Encode()
	}
	return value
}

// archive is what a URL says of the file that it names. format is empty if that is no archive.
type archive struct{ format, checksum string }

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

var errChecksumOfFolder = errors.New("checksum applies only to an archive")

func fetchFile(u url.URL, dir string) error {
	from := u.Path
	if runtime.GOOS == "windows" {
		from = strings.TrimPrefix(from, "/")
	}
	a := takeArchive(&u)
	switch {
	case a.format != "" && !isDir(from):
		return a.unpack(from, dir)
	case a.checksum != "":
		return errChecksumOfFolder
	case !isDir(from):
		return errors.New("there is no such folder")
	}
	return unpack.Link(from, dir)
}

func addNetrcLogin(u *url.URL) {
	home, _ := os.UserHomeDir()
	name := ".netrc"
	if runtime.GOOS == "windows" {
		name = "_netrc"
	}
	// Without a usable file the request goes with no login, and the server says if it needs one.
	if machine, err := netrc.FindMachine(cmp.Or(os.Getenv("NETRC"), filepath.Join(home, name)), u.Hostname()); err == nil && machine != nil && u.User == nil {
		u.User = url.UserPassword(machine.Login, machine.Password)
	}
}

// follow asks a web page which source it stands for, and fetches that.
func (in *Installer) follow(u *url.URL, tokenHost, dir string, hops int) error {
	if hops >= maxHops {
		return fmt.Errorf("it leads through more than %d other addresses", maxHops)
	}
	u.RawQuery = strings.TrimPrefix(u.RawQuery+"&terraform-get=1", "&")
	resp, err := in.client.Get(in.ctx, u, tokenHost)
	if err != nil {
		return err
	}
	page, err := registry.ReadBody(resp)
	if err != nil {
		return err
	}
	raw := cmp.Or(resp.Header.Get("X-Terraform-Get"), metaSource(page))
	if raw == "" {
		return errors.New("the page names no module; if it is an archive, add ?archive=zip or the like, and if a repository, put git:: before it")
	}
	if strings.HasPrefix(raw, "/") || strings.HasPrefix(raw, "./") || strings.HasPrefix(raw, "../") {
		if link, err := resp.Request.URL.Parse(raw); err == nil {
			raw = link.String()
		}
	}
	next, err := parseRemote(raw)
	if err != nil {
		return err
	}
	if next.url.Scheme == "file" || next.method() == "file" {
		return errors.New("a web page may not name files on this machine")
	}
	whole := dir + ".next"
	if err := in.fetch(location{source: next}, whole, hops+1); err != nil {
		return err
	}
	subdir, err := findSubdir(whole, next.subdir)
	if err != nil {
		return err
	}
	return os.Rename(filepath.Join(whole, subdir), dir)
}

// metaSource gives the content of a page's terraform-get meta element.
func metaSource(page []byte) string {
	d := xml.NewDecoder(bytes.NewReader(page))
	d.Strict = false
	for {
		token, err := d.RawToken()
		if err != nil {
			return ""
		}
		if e, ok := token.(xml.StartElement); ok && strings.EqualFold(e.Name.Local, "meta") {
			attrs := map[string]string{}
			for _, a := range e.Attr {
				attrs[strings.ToLower(a.Name.Local)] = a.Value
			}
			if attrs["name"] == "terraform-get" {
				return attrs["content"]
			}
		}
	}
}
