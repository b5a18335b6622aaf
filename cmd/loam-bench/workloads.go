package main

import (
	"fmt"
	"strings"
)

// workload is a configuration of about n instances, by file name.
type workload struct {
	name  string
	files func(n int) map[string]string
}

func single(format string, args ...any) map[string]string {
	return map[string]string{"main.tf": fmt.Sprintf(format, args...)}
}

// numbered repeats a text that takes its number as its only argument.
func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// keys is a set of n strings. It is spelled out, since range() stops at 1,024.
func keys(n int) string { return fmt.Sprintf("toset([%s])", numbered(n, `"k%06d",`)) }

func data(name string, lines ...string) string {
	return fmt.Sprintf("resource \"terraform_data\" %q {\n  %s\n}\n", name, strings.Join(lines, "\n  "))
}

// pair is two blocks of n/2 instances each, repeated alike, of which b reads a.
func pair(name string, counted bool, input, rest string) workload {
	return workload{name, func(n int) map[string]string {
		repeat := "for_each = local.keys"
		if counted {
			repeat = fmt.Sprint("count = ", n/2)
		}
		return single("locals { keys = %s }\n%s%s%s", keys(n/2), data("a", repeat), data("b", repeat, "input = "+input), rest)
	}}
}

// withData has local.all, a map of n entries from a file.
func withData(n int, rest string) map[string]string {
	files := single("locals { all = jsondecode(file(\"data.json\")) }\n%s", rest)
	files["data.json"] = "{" + strings.TrimSuffix(numbered(n, `"k%d": "v%[1]d",`), ",") + "}"
	return files
}

func forEachOfData(name, input string) workload {
	return workload{name, func(n int) map[string]string {
		return withData(n, data("a", "for_each = local.all", "input = "+input))
	}}
}

func onceOfData(name, input string) workload {
	return workload{name, func(n int) map[string]string { return withData(n, data("a", "input = "+input)) }}
}

var workloads = []workload{
	{"wide", func(n int) map[string]string {
		return single("%s", data("a", "for_each = "+keys(n), "input = each.key"))
	}},
	pair("pairs", true, "terraform_data.a[count.index].id", ""),
	{"modules", func(n int) map[string]string {
		unit := "variable \"name\" {}\n" + data("r0", "input = var.name") + "output \"last\" { value = terraform_data.r9.output }\n"
		for i := 1; i < 10; i++ {
			unit += data(fmt.Sprint("r", i), fmt.Sprintf("input = terraform_data.r%d.output", i-1))
		}
		files := single("module \"m\" {\n  source = \"./unit\"\n  for_each = %s\n  name = each.key\n}\n", keys(n/10))
		files["unit/main.tf"] = unit
		return files
	}},
	{"blocks", func(n int) map[string]string {
		var text strings.Builder
		text.WriteString(data("r0"))
		for i := 1; i < n; i++ {
			text.WriteString(data(fmt.Sprint("r", i), fmt.Sprintf("input = md5(terraform_data.r%d.id)", i/2)))
		}
		return single("%s", &text)
	}},
	{"plugin", func(n int) map[string]string {
		return single("resource \"random_id\" \"a\" {\n  count = %d\n  byte_length = 8\n  prefix = count.index\n}\n", n)
	}},
	pair("element", true, "element(terraform_data.a[*].id, count.index)", ""),
	pair("local", false, "local.ids[each.key]", "locals { ids = { for k, a in terraform_data.a : k => a.id } }\n"),
	pair("lookup", false, `lookup(local.ids, each.key, "")`, "locals { ids = true ? { for k, a in terraform_data.a : k => a.id } : {} }\n"),
	{"for-each", func(n int) map[string]string {
		return single("%s%s", data("a", "for_each = "+keys(n/2)), data("b", "for_each = terraform_data.a", "input = each.value.id"))
	}},
	{"moved", func(n int) map[string]string {
		return single("%s%s", data("a", fmt.Sprint("count = ", n)),
			numbered(n, "moved {\n  from = terraform_data.old%d\n  to = terraform_data.a[%[1]d]\n}\n"))
	}},
	{"import", func(n int) map[string]string {
		return single("%s%s", data("a", fmt.Sprint("count = ", n)),
			numbered(n, "import {\n  to = terraform_data.a[%d]\n  id = \"id%[1]d\"\n}\n"))
	}},
	{"null-test", func(n int) map[string]string {
		files := withData(n, "module \"m\" {\n  source = \"./unit\"\n  for_each = local.all\n  all = local.all\n}\n")
		files["unit/main.tf"] = "variable \"all\" {}\n" + data("a", "count = var.all != null ? 1 : 0")
		return files
	}},
	forEachOfData("template", `jsondecode(templatefile("data.json", {}))[each.key]`),
	forEachOfData("conditional", `(each.key != "" ? local.all : {})[each.key]`),
	forEachOfData("slice", `slice(coalescelist(keys(local.all), [each.key]), 0, length(each.key))`),
	{"condition", func(n int) map[string]string {
		return withData(n, data("a", "for_each = local.all", "lifecycle {", "precondition {",
			`condition = contains([for v in local.all : upper(v)], upper(each.value))`,
			`error_message = "Not among ${join(", ", values(local.all))}."`, "}", "}"))
	}},
	onceOfData("long-numbers", "toset([for i, key in keys(local.all) : 1700000000000000000 + i])"),
	onceOfData("concat", `concat([for v in local.all : split(",", v)]...)`),
	{"large", func(n int) map[string]string {
		return single("locals { blob = { for i in range(1000) : i => format(\"%%090d\", i) } }\n%s",
			data("a", fmt.Sprint("count = ", max(n/50, 1)), "input = local.blob"))
	}},
}
