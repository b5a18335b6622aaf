package state

// CheckKind is the kind of block that holds conditions, as state spells it.
type CheckKind string

// The kinds of block with conditions.
const (
	CheckResource CheckKind = "resource"
	CheckOutput   CheckKind = "output"
	CheckBlock    CheckKind = "check"
	CheckVariable CheckKind = "var"
)

// Status is how conditions came out, as state spells it.
type Status string

// The outcomes of conditions.
const (
	Pass    Status = "pass"
	Fail    Status = "fail"
	Errored Status = "error"
	Unknown Status = "unknown"
)

// Check is the outcome of one block's conditions. Addr is like module.m.output.o, var.v, check.c or a.b.
type Check struct {
	Kind    CheckKind
	Addr    string
	Status  Status
	Objects []CheckObject
}

// CheckObject is the outcome for one instance of the block. Addr has the keys of modules and resource.
type CheckObject struct {
	Addr     string
	Status   Status
	Messages []string
}
