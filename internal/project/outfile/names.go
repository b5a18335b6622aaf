package outfile

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/loam-iac/loam/internal/base/sys/durable"
)

// The patterns for a file's name. They are compiled when needed, since most commands name no file.
const (
	configurationName = `\.hcl$|\.(tf|tofu|tfvars|tfbackend|tfrc|tftest|tofutest|tfquery)(\.json)?$`
	stateOrPlanName   = `\.tfstate(\.|$)|\.tfplan$`
	journalName       = `^loam-`
	stateName         = `^terraform\.tfstate$`
	backupName        = `^terraform\.tfstate` + backupEnd
	besideName        = `\.tfstate(\.history(\.|$)|\.d$|\.lock\.info$)|\.(overwritten|recovered)\.tfstate(\.|$)|` +
		`^errored([-_][\w.]+)?\.tfstate(\.|$)|^loam-[0-9a-f]{12}\.`
	historyFolderName = `\.tfstate\.history$`

	backupEnd = `(\.\d+)?\.backup$`
)

func matches(pattern, name string) bool {
	return regexp.MustCompile(`(?i)` + pattern).MatchString(name)
}

func (f file) named(pattern string) bool {
	return matches(pattern, filepath.Base(f.given)) || matches(pattern, filepath.Base(f.real))
}

// role is what a file is to a state. Of two, the later counts.
type role int

const (
	noRole role = iota
	backupOfState
	liveState
	besideState
)

// roleByName holds in any folder, and whether or not the file exists yet.
func (f file) roleByName() role {
	switch {
	case f.named(besideName), matches(historyFolderName, filepath.Base(filepath.Dir(f.real))):
		return besideState
	case f.named(stateName):
		return liveState
	case f.named(backupName):
		return backupOfState
	}
	return noRole
}

// roleAmong goes by the files of states, whatever their names.
func (f file) roleAmong(states []string) (_ role, found bool) {
	for _, state := range states {
		if f.is(state) {
			return liveState, true
		}
		for _, path := range []string{f.env.Abs(state), durable.RealPath(f.env, state)} {
			folder, name := filepath.Split(path)
			folder = durable.RealPath(f.env, folder)
			rest, begins := strings.CutPrefix(f.real, filepath.Join(folder, name))
			switch {
			case f.real == filepath.Join(folder, "."+name+".lock.info"), begins && matches(`^\.history($|[./\\])`, rest):
				return besideState, true
			case begins && matches(`^`+backupEnd, rest):
				return backupOfState, true
			}
		}
	}
	return noRole, false
}
