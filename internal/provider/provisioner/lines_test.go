package provisioner

import (
	"os"
	"os/exec"
	"testing"

	"github.com/loam-iac/loam/internal/base/spawn"
)

func TestAPanicOverOutputReachesTheProvisionersCaller(t *testing.T) {
	defer func() {
		passed, ok := recover().(*spawn.Panic)
		if !ok || passed.Problem != "trouble" {
			t.Errorf("got the panic %v", passed)
		}
	}()
	talker := exec.Command(os.Args[0], "-test.list=.")
	_ = runStreaming(t.Context(), talker, func(string) { panic("trouble") })
}
