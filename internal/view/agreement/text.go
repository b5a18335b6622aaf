package agreement

import (
	"fmt"
	"time"

	"github.com/loam-iac/loam/internal/view/paint"
)

// Engine is one of the two that have planned.
type Engine struct {
	Name, Version string
	Took          time.Duration
}

// Text gives each difference, the verdict, and both times.
func (r Result) Text(loam, peer Engine) []byte {
	var text []byte
	width := max(len(loam.Name), len(peer.Name)) + 1
	subject := ""
	for _, d := range r.Differences {
		if d.Subject != subject {
			subject = d.Subject
			text = fmt.Appendf(text, "%s\n", subject)
		}
		text = fmt.Appendf(text, "  %s\n    %-*s %s\n    %-*s %s\n", d.Aspect, width, loam.Name+":", d.Loam, width, peer.Name+":", d.Peer)
	}
	if len(r.Differences) == 0 {
		text = fmt.Appendf(text, "The plans agree: %d compared, %d to change.\n", r.Compared, r.Changing)
	} else {
		text = fmt.Appendf(text, "\nThe plans differ in %s.\n", paint.Count(len(r.Differences), "place"))
	}
	for _, e := range []Engine{loam, peer} {
		text = fmt.Appendf(text, "  %s %s planned in %.2f s\n", e.Name, e.Version, e.Took.Seconds())
	}
	return text
}
