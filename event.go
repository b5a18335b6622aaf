package loam

import (
	"time"

	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/secret"
)

// Event is a step in the work on one object. It holds no sensitive value.
type Event struct {
	// Op is the work: "refresh", "read", "import", "create", "update", "delete", "forget" or "provision"; "open", "renew" or "close"
	// for an ephemeral resource; "invoke" for an action; or "roll" when a batch of a rolling rule begins. Later releases may add more.
	Op string
	// Stage is "start", "output", "done" or "failed". Each start is followed by one done or failed.
	Stage string
	// Root is the path of the root within an estate, and else empty.
	Root string
	// Address is the object's, such as `module.net.aws_subnet.this["a"]`. A roll has none.
	Address string
	// ID tells the object apart at its provider, once that is known.
	ID string
	// Text is one line, at the stage "output".
	Text string
	// Elapsed is set at the stages "done" and "failed".
	Elapsed time.Duration
}

func eventOf(root string, e event.Event, secrets *secret.Set) Event {
	stages := [...]string{event.Start: "start", event.Output: "output", event.Done: "done", event.Failed: "failed"}
	own := Event{
		Op: string(e.Op), Stage: stages[e.Stage], Root: root,
		ID: secrets.Mask(e.ID), Text: secrets.Mask(e.Text), Elapsed: e.Elapsed,
	}
	if e.Op != event.Roll {
		own.Address = e.Addr.String()
	}
	return own
}
