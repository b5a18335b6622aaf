package addr

// Target names a module or resource, whole or one instance of it, as -target and moved blocks do.
// It names a module when Resource is zero.
type Target Instance

// IsModule reports whether the target names a module rather than a resource.
func (t Target) IsModule() bool { return t.Resource == Resource{} }

// Instance is the resource instance that the target names.
func (t Target) Instance() Instance { return Instance(t) }

func (t Target) String() string {
	if t.IsModule() {
		return t.Module.String()
	}
	return t.Instance().String()
}

// Contains reports whether the target takes in the instance. Only the last step of a target
// stands for every instance when it has no key.
func (t Target) Contains(in Instance) bool {
	if t.IsModule() {
		return t.ContainsModule(in.Module)
	}
	return t.Module == in.Module && t.Resource == in.Resource && (t.Key == NoKey || t.Key == in.Key)
}

// ContainsModule reports whether the target takes in all of the module instance.
func (t Target) ContainsModule(m ModuleInstance) bool {
	if !t.IsModule() || m.Depth() < t.Module.Depth() {
		return false
	}
	m = m.Ancestor(t.Module.Depth())
	return m == t.Module || m.Parent() == t.Module.Parent() && t.Module.Last() == Step{Name: m.Last().Name}
}

// TargetSet answers for many targets at once, in time that does not grow with their number.
type TargetSet map[Target]bool

// NewTargetSet indexes the targets.
func NewTargetSet(targets []Target) TargetSet {
	set := make(TargetSet, len(targets))
	for _, t := range targets {
		set[t] = true
	}
	return set
}

// Contains reports whether any target takes in the instance.
func (s TargetSet) Contains(in Instance) bool {
	return len(s) > 0 && (s[Target(in)] || s[Target(in.Whole())] || s.ContainsModule(in.Module))
}

// AddAround adds every target that takes in the instance.
func (s TargetSet) AddAround(in Instance) {
	s[Target(in)] = true
	s[Target(in.Whole())] = true
	for m := in.Module; !m.IsRoot() && !s[Target{Module: m}]; m = m.Parent() {
		s[Target{Module: m}] = true
		s[Target{Module: m.Parent().Child(m.Last().Name, NoKey)}] = true
	}
}

// ContainsModule reports whether any target takes in all of the module instance.
func (s TargetSet) ContainsModule(m ModuleInstance) bool {
	for ; len(s) > 0 && !m.IsRoot(); m = m.Parent() {
		if s[Target{Module: m}] || s[Target{Module: m.Parent().Child(m.Last().Name, NoKey)}] {
			return true
		}
	}
	return false
}
