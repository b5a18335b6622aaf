package plugin

import (
	"os"
	"os/exec"
	"testing"

	"github.com/loam-iac/loam/internal/base/spawn"
)

type panickyLog struct{}

func (panickyLog) Write([]byte) (int, error) { panic("trouble") }

func TestAPanicOverAProcessReachesWhoeverEndsIt(t *testing.T) {
	complainer := exec.Command(os.Args[0], "-no-such-flag")
	p := &process{cmd: complainer, output: &output{log: panickyLog{}}, abort: make(chan struct{}, 1), exited: make(chan struct{})}
	err := p.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		passed, ok := recover().(*spawn.Panic)
		if !ok || passed.Problem != "trouble" {
			t.Errorf("got the panic %v", passed)
		}
	}()
	p.wait()
}
