package pg

import (
	"strings"
	"testing"
)

func TestAPanicInAStatementIsAnError(t *testing.T) {
	unconnected := newSession(nil, 0, "")
	defer unconnected.end()
	for range 2 { // the turn must be given back
		err := unconnected.exec(t.Context(), "SELECT 1")
		if err == nil || !strings.Contains(err.Error(), "Internal error") {
			t.Errorf("got %v", err)
		}
	}
}
