package store

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/state/backend/http"
	"github.com/loam-iac/loam/internal/state/backend/local"
)

func enter(t *testing.T, dir string) {
	ok(t, os.MkdirAll(dir, 0o755))
	t.Chdir(dir)
}

func TestFoldersThatShareADataFolderKeepTheirOwnJournals(t *testing.T) {
	for _, dataDir := range []string{"../data", "../first/.terraform"} {
		f := newFolder(t, false)
		f.DataDir = dataDir
		enter(t, "first")
		f.crash(1, 2)
		enter(t, "../second")
		f.holds(f.reader().open().State(), "")
		f.apply(made(7, "a"))
		f.holds(f.stored(), "[7]")
		enter(t, "../first")
		f.says(f.open("Recovered", importTwo).Close())
		f.holds(f.stored(), "[1]")
	}
}

func TestADataFolderThatWasCopiedAloneIsNotReplayed(t *testing.T) {
	f := newFolder(t, false)
	f.crash(1, 2)
	ok(t, os.CopyFS("second/.terraform", os.DirFS(".terraform")))
	enter(t, "second")
	f.refuses("belongs to another folder")
	f.reader().refuses("belongs to another folder")
}

func TestAJournalMovesWithItsFolder(t *testing.T) {
	f := newFolder(t, false)
	root, err := os.Getwd()
	ok(t, err)
	enter(t, "before")
	f.crash(1, 2)
	ok(t, os.Chdir(root)) // t.Chdir would keep the folder open, and Windows would not rename it
	ok(t, os.Rename("before", "after"))
	enter(t, "after")
	f.says(f.open("Recovered", importTwo).Close())
	f.holds(f.stored(), "[1]")
}

func needLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs the right to make symbolic links")
	}
}

func TestAJournalIsFoundUnderAnySpellingOfItsFile(t *testing.T) {
	needLinks(t)
	for _, spell := range []func() (string, error){
		func() (string, error) { return filepath.Abs(stateFile) },
		func() (string, error) { return ".terraform/../" + stateFile, nil },
		func() (string, error) { return "link", os.Symlink(stateFile, "link") },
		func() (string, error) { return "hard", os.Link(stateFile, "hard") },
		func() (string, error) { return "renamed", os.Rename(stateFile, "renamed") },
	} {
		f := newFolder(t, false)
		f.apply(made(0, "a"))
		f.crash(1, 2)
		path, err := spell()
		ok(t, err)
		f.Backend = &local.Backend{State: path}
		f.holds(f.reader().open("Recovered").State(), "[0][1]")
		f.says(f.open("Recovered", importTwo).Close())
		f.holds(f.stored(), "[0][1]")
	}
}

func TestACopyOfTheStateDoesNotTakeTheJournal(t *testing.T) {
	f := newFolder(t, false)
	f.apply(made(0, "a"))
	f.crash(1, 2)
	ok(t, os.WriteFile("copy", read(t, stateFile), 0o600))
	other := *f
	other.Backend = &local.Backend{State: "copy"}
	other.apply(made(7, "a"))
	f.holds(other.stored(), "[0][7]")
	f.holds(f.reader().open("Recovered").State(), "[0][1]")
}

func (f *folder) useAddress(suffix string) {
	settings := f.server.Settings().AsValueMap()
	settings["address"] = cty.StringVal(f.server.URL + suffix)
	b, err := http.Type().Open(f.Context(), sys.Current(), cty.ObjectVal(settings))
	ok(f, err)
	f.Backend = b
}

func TestAJournalOutlastsANewTokenInTheAddress(t *testing.T) {
	f := newFolder(t, true)
	f.useAddress("?project=a&access_token=old")
	f.crash(1, 2)
	f.useAddress("?project=b&access_token=old")
	f.holds(f.reader().open("was not replayed").State(), "")
	f.useAddress("?access_token=new&project=a")
	f.says(f.open("Took back", "Recovered", importTwo).Close())
	f.holds(f.stored(), "[1]")
}

func TestTheStateProvesAJournalOfAnotherAddress(t *testing.T) {
	f := newFolder(t, true)
	f.useAddress("?ticket=old")
	f.apply(made(0, "a"))
	f.crash(1, 2)
	f.useAddress("?ticket=new")
	f.says(f.open("Took back", "Recovered", importTwo).Close())
	f.holds(f.stored(), "[0][1]")
}

func TestARemoteCopyOfTheStateDoesNotTakeTheJournal(t *testing.T) {
	f := newFolder(t, true)
	f.Lock = false
	f.apply(made(0, "a"))
	f.crash(1, 2)
	f.useAddress("-copy") // the server gives the same state at every path
	f.says(f.open("was not replayed").Close())
	f.holds(f.stored(), "[0]")
	f.useAddress("")
	f.holds(f.reader().open("Recovered").State(), "[0][1]")
}
