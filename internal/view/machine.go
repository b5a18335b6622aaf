package view

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view/jsonw"
	"github.com/loam-iac/loam/internal/view/report"
)

// Machine is the UI of -json: a message on each line, in the peers' format.
type Machine struct {
	*lines
	options Options
	// root is set in the view of one root among several.
	root string
}

// lines is what the views of all roots share.
type lines struct {
	stream
	w       jsonw.Writer
	greeted bool
	// documented is set once a document has been written in place of messages.
	documented bool
	// shown has, by root, the plan whose changes were last listed.
	shown map[string]*plan.Plan
}

// JSON is the view for programs. The version message comes before its first other one.
func JSON(o Options) *Machine {
	m := &Machine{options: o, lines: &lines{shown: map[string]*plan.Plan{}}}
	m.out = o.shown(o.Out)
	m.tick = m.remind
	return m
}

// Message writes a message of a command's own. Members, which may be nil, adds to the common ones.
func (m *Machine) Message(kind, text string, members func(*jsonw.Writer)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.message("info", kind, text, func() {
		if members != nil {
			members(&m.w)
		}
	})
}

// End gives the version message of a command that has had nothing to say.
func (m *Machine) End() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.documented {
		m.greet()
	}
}

func (m *Machine) greet() {
	if m.greeted {
		return
	}
	m.greeted = true
	m.in("").message("info", "version", "loam "+m.options.Version, func() {
		for _, key := range []string{"loam", "terraform", "tofu"} {
			m.w.Key(key).String(m.options.Version)
		}
		m.w.Key("ui").String("1.2")
	})
}

func (m *Machine) message(level, kind, text string, members func()) {
	m.greet()
	w := &m.w
	w.Buf = w.Buf[:0]
	w.Object(func() {
		w.Key("@level").String(level)
		w.Key("@message").String(text)
		w.Key("@module").String("loam.ui")
		w.Key("@timestamp").String(time.Now().Format("2006-01-02T15:04:05.000000Z07:00"))
		w.OptString("root", m.root)
		members()
		w.Key("type").String(kind)
	})
	_, _ = m.Write(w.Line()) // Flush reports a failure
}

func (m *Machine) Note(text string) { m.Message("log", text, nil) }

func (m *Machine) Diagnostics(diags hcl.Diagnostics) {
	m.DiagnosticsWith(diags, func(*jsonw.Writer) {})
}

// DiagnosticsWith adds members to each message.
func (m *Machine) DiagnosticsWith(diags hcl.Diagnostics, members func(*jsonw.Writer)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	files := newSources(m.options)
	for _, d := range FromEstate(m.root, m.options.Secrets.MaskDiagnostics(diags)) {
		word, _ := severity(d)
		level := "error"
		if d.Severity == hcl.DiagWarning {
			level = "warn"
		}
		m.message(level, "diagnostic", word+": "+d.Summary, func() {
			members(&m.w)
			writeDiagnosticJSON(m.w.Key("diagnostic"), d, files)
		})
	}
}

// Validated writes one document rather than messages.
func (m *Machine) Validated(diags hcl.Diagnostics) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := &jsonw.Writer{}
	files := newSources(m.options)
	failures := len(diag.Errors(diags))
	w.Object(func() {
		w.Key("format_version").String("1.0")
		w.Key("valid").Bool(failures == 0)
		w.Key("error_count").Int(failures)
		w.Key("warning_count").Int(len(diags) - failures)
		w.Key("diagnostics").Array(func() {
			for _, d := range diags {
				writeDiagnosticJSON(w, d, files)
			}
		})
	})
	m.documented = true
	_, _ = m.Write(w.Indented()) // Flush reports a failure
}

// Workspaces writes one document rather than messages.
func (m *Machine) Workspaces(names []string, current string, diags hcl.Diagnostics) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := &jsonw.Writer{}
	files := newSources(m.options)
	w.Object(func() {
		w.Key("format_version").String("1.0")
		w.Key("workspaces").Array(func() {
			for _, name := range names {
				w.Object(func() {
					w.Key("name").String(name)
					w.Key("is_current").Bool(name == current)
				})
			}
		})
		w.Key("diagnostics").Array(func() {
			for _, d := range m.options.Secrets.MaskDiagnostics(diags) {
				writeDiagnosticJSON(w, d, files)
			}
		})
	})
	m.documented = true
	_, _ = m.Write(w.Indented()) // Flush reports a failure
}

// Applying lists the changes of a saved plan, which nothing has shown yet.
func (m *Machine) Applying(p *plan.Plan) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.options.Secrets.Add(p.Exposed)
	m.applying(p)
	// A root that is planned again does no more than was listed.
	if shown := m.shown[m.root]; shown == nil || shown != p && m.root == "" {
		m.plannedChanges(p)
	}
}

func (m *Machine) Applied([]event.Timing) {
	m.mu.Lock()
	defer m.mu.Unlock()
	operation := "apply"
	if m.mode == plan.Destroy {
		operation = "destroy"
	}
	m.changeSummary(operation, m.summary(), m.applied)
}

func (m *Machine) changeSummary(operation, text string, n report.Counts) {
	w := &m.w
	m.message("info", "change_summary", text, func() {
		w.Key("changes").Object(func() {
			w.Key("add").Int(n.Add)
			w.Key("change").Int(n.Change)
			w.Key("import").Int(n.Import)
			w.Key("remove").Int(n.Destroy)
			w.Key("forget").Int(n.Forget)
			if n.Adopt > 0 {
				w.Key("adopt").Int(n.Adopt)
			}
			w.Key("action_invocation").Int(n.Invoke)
			w.Key("operation").String(operation)
		})
	})
}

// Outputs leaves out sensitive values unless they were asked for, since this stream ends up in logs.
func (m *Machine) Outputs(outputs map[string]state.Output) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := &m.w
	m.message("info", "outputs", "Outputs: "+strconv.Itoa(len(outputs)), func() {
		w.Key("outputs").Object(func() {
			for _, name := range slices.Sorted(maps.Keys(outputs)) {
				o := outputs[name]
				w.Key(name).Object(func() {
					o.Sensitive = o.Sensitive || value.Marked(m.options.Secrets.Mark(o.Value, nil))
					w.Key("sensitive").Bool(o.Sensitive)
					w.Key("type").Type(o.Value.Type())
					if !o.Sensitive || m.options.ShowSensitive {
						w.Key("value").Value(o.Value)
					}
				})
			}
		})
	})
}

func (m *Machine) Flush() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.settle()
}
