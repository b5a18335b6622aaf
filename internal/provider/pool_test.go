package provider

import (
	"strings"
	"testing"
)

func TestAPanicAtTheEndOfAnInstanceIsAnError(t *testing.T) {
	err := closeGuarded(nil)
	if err == nil || !strings.Contains(err.Error(), "Internal error") {
		t.Errorf("got %v", err)
	}
}
