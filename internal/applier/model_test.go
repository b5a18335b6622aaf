package applier_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/addr"
)

// model is a random configuration. A block reads only those before it, and edits shuffle that order.
type model struct {
	blocks []block
	moved  string
	named  int
}

type block struct {
	// label goes into the objects' names, and stays when the block is renamed.
	label, name string
	// count is negative for a block that does not repeat.
	count             int
	zone, value       int
	createFirst       bool
	chained, inModule bool
	reads             []read
}

type readKind int

const (
	everyOutput readKind = iota
	everyID
	pairedOutput
	pairedID
	dependsOn
	readKinds
)

type read struct {
	label string
	kind  readKind
}

func (m *model) find(label string) int {
	return slices.IndexFunc(m.blocks, func(b block) bool { return b.label == label })
}

func (m *model) add(r *rand.Rand) {
	m.named++
	name := fmt.Sprint("r", m.named)
	b := block{label: name, name: name, count: r.IntN(5) - 1, createFirst: r.IntN(4) == 0, chained: r.IntN(5) == 0, inModule: r.IntN(5) == 0}
	m.blocks = slices.Insert(m.blocks, r.IntN(len(m.blocks)+1), b)
	m.rewire(r, m.find(name))
}

func (m *model) rewire(r *rand.Rand, i int) {
	m.blocks[i].reads = nil
	for _, earlier := range m.blocks[:i] {
		if r.IntN(2) == 0 {
			m.blocks[i].reads = append(m.blocks[i].reads, read{earlier.label, readKind(r.IntN(int(readKinds)))})
		}
	}
}

func (m *model) edit(r *rand.Rand) {
	if len(m.blocks) == 0 || r.IntN(10) == 0 {
		m.add(r)
		return
	}
	i := r.IntN(len(m.blocks))
	switch b := &m.blocks[i]; r.IntN(10) {
	case 0, 1:
		b.zone++
	case 2:
		b.value++
	case 3, 4:
		b.count = r.IntN(5) - 1
	case 5:
		b.createFirst = !b.createFirst
	case 6:
		m.rewire(r, i)
	case 7:
		m.blocks = slices.Delete(m.blocks, i, i+1)
	case 8:
		j := r.IntN(len(m.blocks))
		m.blocks[i], m.blocks[j] = m.blocks[j], m.blocks[i]
		m.rewire(r, max(i, j))
	case 9:
		from := b.address()
		b.name += "x"
		m.moved += fmt.Sprintf("moved {\n  from = %s\n  to = %s\n}\n", from, b.address())
	}
}

func (b block) address() string {
	if b.inModule {
		return "module." + b.name
	}
	return "test_object." + b.name
}

func (b block) size() int {
	if b.count < 0 {
		return 1
	}
	return b.count
}

func (b block) instance(i int) addr.Instance {
	key := addr.NoKey
	if b.count >= 0 {
		key = addr.IntKey(i)
	}
	if b.inModule {
		return addr.Instance{Module: addr.Root.Child(b.name, key), Resource: addr.Resource{Type: "test_object", Name: "it"}}
	}
	return addr.Instance{Resource: addr.Resource{Type: "test_object", Name: b.name}, Key: key}
}

// sources lists the reads of a block that lead to one before it.
func (m *model) sources(i int) []read {
	return slices.DeleteFunc(slices.Clone(m.blocks[i].reads), func(r read) bool { return m.find(r.label) < 0 || m.find(r.label) >= i })
}

func paired(b, source block, kind readKind) bool {
	return (kind == pairedOutput || kind == pairedID) && b.count >= 0 && source.count > 0
}

// needs says which instances each instance rests on directly.
func (m *model) needs() map[addr.Instance][]addr.Instance {
	needs := map[addr.Instance][]addr.Instance{}
	for i, b := range m.blocks {
		for j := range b.size() {
			in := b.instance(j)
			if needs[in] = nil; b.chained && j > 0 {
				needs[in] = append(needs[in], b.instance(j-1))
			}
			for _, r := range m.sources(i) {
				source := m.blocks[m.find(r.label)]
				for k := range source.size() {
					if !paired(b, source, r.kind) || k == j%source.count {
						needs[in] = append(needs[in], source.instance(k))
					}
				}
			}
		}
	}
	return needs
}

const requirement = "terraform {\n  required_providers {\n    test = { source = \"example.com/loam/test\" }\n  }\n}\n"

const childModule = requirement + `
variable "name" {}
variable "zone" {}
variable "value" {}
variable "first" {}
resource "test_object" "it" {
  name  = var.name
  zone  = var.zone
  value = var.value
  lifecycle { create_before_destroy = var.first }
}
output "id" { value = test_object.it.id }
output "output" { value = test_object.it.output }
`

func (m *model) text(dir string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%sprovider \"test\" { dir = %q }\n%s", requirement, dir, m.moved)
	for i, b := range m.blocks {
		zone, value, index := []string{fmt.Sprint(b.zone)}, []string{fmt.Sprint(b.value)}, "0"
		var waits []string
		if b.inModule {
			fmt.Fprintf(&text, "module %q {\n  source = \"./m\"\n  first = %t\n", b.name, b.createFirst)
		} else {
			fmt.Fprintf(&text, "resource \"test_object\" %q {\n  lifecycle { create_before_destroy = %t }\n", b.name, b.createFirst)
		}
		if b.count >= 0 {
			fmt.Fprintf(&text, "  count = %d\n", b.count)
			if index = "count.index"; b.chained {
				zone = append(zone, fmt.Sprintf(`count.index == 0 ? "" : %s[count.index - 1].id`, b.address()))
			}
		}
		for _, r := range m.sources(i) {
			source, pick := m.blocks[m.find(r.label)], "[*]"
			if paired(b, source, r.kind) {
				pick = fmt.Sprintf("[count.index %% %d]", source.count)
			}
			switch r.kind {
			case everyOutput, pairedOutput:
				value = append(value, source.address()+pick+".output")
			case everyID, pairedID:
				zone = append(zone, source.address()+pick+".id")
			default:
				waits = append(waits, source.address())
			}
		}
		fmt.Fprintf(&text, "  name = \"%s-${%s}\"\n  zone = md5(jsonencode([%s]))\n  value = md5(jsonencode([%s]))\n  depends_on = [%s]\n}\n",
			b.label, index, strings.Join(zone, ", "), strings.Join(value, ", "), strings.Join(waits, ", "))
	}
	return text.String()
}
