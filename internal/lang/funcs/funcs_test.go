package funcs

import (
	"bytes"
	cryptorand "crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"golang.org/x/crypto/ssh"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/value"
)

func evalWith(o Options, src string, vars map[string]cty.Value) (cty.Value, hcl.Diagnostics) {
	expr, diags := hclsyntax.ParseExpression([]byte(src), "test", hcl.InitialPos)
	if diags.HasErrors() {
		panic(diags)
	}
	table := Table(o)
	maps.Copy(table, Builtin())
	return expr.Value(&hcl.EvalContext{Functions: table, Variables: vars})
}

// TestCalls checks pairs of lines: an expression, and the result that OpenTofu
// 1.11 gave for it (Terraform 1.15 for convert). For contains with null and cidrsubnets past 32 bits, it is what newer manuals say.
func TestCalls(t *testing.T) {
	data, err := os.ReadFile("testdata/calls.txt")
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(strings.Split(strings.TrimSpace(string(data)), "\n"), 2) {
		src := pair[0]
		result := strings.TrimSpace(pair[1])
		got, diags := evalWith(Options{Env: sys.Current().In("testdata")}, src, nil)
		if diags.HasErrors() != (result == "error") || strings.Contains(diags.Error(), "panic") {
			t.Errorf("%s\ngot %#v, %v\nwant %s", src, got, diags, result)
		} else if result != "error" {
			want, err := ctyjson.Unmarshal([]byte(result), cty.DynamicPseudoType)
			if err != nil {
				t.Fatal(err)
			}
			a, _ := ctyjson.Marshal(got, cty.DynamicPseudoType)
			if b, _ := ctyjson.Marshal(want, cty.DynamicPseudoType); !bytes.Equal(a, b) {
				t.Errorf("%s\ngot  %s\nwant %s", src, a, b)
			}
		}
	}
	for name, s := range Signatures() {
		if s.Description == "" || s.Return == cty.NilType {
			t.Errorf("%s is not described", name)
		}
		if name != "plantimestamp" && !strings.HasPrefix(name, corePrefix) && !regexp.MustCompile(`\b`+name+`\(`).Match(data) {
			t.Errorf("%s has no case", name)
		}
	}
}

func variables() map[string]cty.Value {
	return map[string]cty.Value{
		"u": cty.UnknownVal(cty.String), "d": cty.DynamicVal,
		"s": cty.StringVal("hunter2").Mark(value.Sensitive), "e": cty.StringVal("hunter2").Mark(value.Ephemeral),
	}
}

// sketch writes ? for an unknown value and ! before a marked one.
func sketch(v cty.Value) string {
	switch plain, _ := v.Unmark(); {
	case v.IsMarked():
		return "!" + sketch(plain)
	case !v.IsKnown():
		return "?"
	case v.IsNull() || !v.CanIterateElements():
		return string(value.AppendSimpleJSON(nil, v))
	}
	var parts []string
	for _, e := range v.Elements() {
		parts = append(parts, sketch(e))
	}
	return "[" + strings.Join(parts, " ") + "]"
}

func TestUnknownAndMarkedArguments(t *testing.T) {
	for src, want := range map[string]string{
		`[length([u]), length(d), length(toset([u, "a"])), length([s]), length(s)]`:           `[1 ? ? 1 !7]`,
		`[lookup({a = 1, b = u}, "a", u), lookup(d, "a", 1), lookup({a = 1}, u, 1)]`:          `[1 ? ?]`,
		`[lookup({a = 1, b = s}, "a", s), lookup({}, s, 1), lookup(sensitive({a = 1}), "a")]`: `[1 !1 !1]`,
		`[element([1, s], 0), element(sensitive([1]), 0), element(d, 0), element([1], d)]`:    `[1 !1 ? ?]`,
		`[alltrue([false, d]), alltrue([d, false]), anytrue([d, true]), anytrue([d])]`:        `[false ? true ?]`,
		`[coalesce("a", u), coalesce(u, "a"), coalesce("a", s), coalesce("a", d)]`:            `["a" ? !"a" "a"]`,
		`[startswith("ab${u}", "a"), startswith("ab${u}", "x")]`:                              `[true false]`,
		`[startswith(u, "a"), startswith(d, "a"), md5(u) == null]`:                            `[? ? false]`,
		`[join("", [u]), join("", d), distinct([u]), distinct(d), sort([u]), sum([u]), one(d), jsonencode([u]), ` +
			`jsondecode(d), matchkeys(d, d, d)]`: `[? ? ? ? [?] ? ? ? ? ?]`,

		`[tolist([s]), toset([s]), tostring(sensitive(u)), nonsensitive(e)]`: `[[!"hunter2"] !["hunter2"] !? !"hunter2"]`,

		`[try([u], 1), can(u), issensitive(u), issensitive(sensitive(u)), ephemeralasnull([e, 1])]`:          `[? ? ? true [null 1]]`,
		`[timestamp(), uuid(), bcrypt("a"), plantimestamp()]`:                                                `[? ? ? ?]`,
		`[templatestring("a", {x = s, y = u}), templatestring("$${x}.", {x = s}), templatestring(u, {})]`:    `["a" !"hunter2." ?]`,
		`[templatefile("files/list.tftpl", {xs = [], y = s}), templatestring("$${convert(1, string)}", {})]`: `[!"" "1"]`,

		`[encode_expr([1]), encode_tfvars({a = 1, bc = null})]`: `["[1]" "a  = 1\nbc = null\n"]`,
		`[decode_tfvars("a = 1"), encode_expr([u])]`:            `[[1] ?]`,
		`type({a = tolist([1])})`:                               `!"object({\n    a: list(number),\n})"`,
	} {
		got, diags := evalWith(Options{Env: sys.Current().In("testdata"), PureOnly: true, Console: true}, src, variables())
		if diags.HasErrors() || sketch(got) != want {
			t.Errorf("%s\ngot  %s, %v\nwant %s", src, sketch(got), diags, want)
		}
	}
}

func TestNoCallPanicsOrRevealsASecret(t *testing.T) {
	args := []string{"s", "e", "[s]", "{a = s}", "null", "d", "1", `"(${s}"`, "[]"}
	ctx := &hcl.EvalContext{Functions: Table(Options{PureOnly: true}), Variables: variables()}
	calls := slices.Clone(args)
	for _, a := range args {
		for _, b := range args {
			calls = append(calls, a+","+b, a+","+b+","+b)
		}
	}
	for name := range Signatures() {
		if strings.HasPrefix(name, corePrefix) {
			continue
		}
		for _, call := range calls {
			expr, _ := hclsyntax.ParseExpression([]byte(name+"("+call+")"), "test", hcl.InitialPos)
			v, diags := expr.Value(ctx)
			for _, d := range diags {
				if strings.Contains(d.Detail, "hunter2") || strings.Contains(d.Detail, "panic") {
					t.Errorf("%s(%s): %.200s", name, call, d.Detail)
				}
			}
			if !diags.HasErrors() && !value.Known(v) && !strings.Contains(call, "d") && name != "bcrypt" {
				t.Errorf("%s(%s) is unknown, though its arguments are known", name, call)
			}
			if !diags.HasErrors() && name != "nonsensitive" && !value.Marked(v) && strings.Contains(sketch(v), "hunter2") {
				t.Errorf("%s(%s) lost its mark", name, call)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(open, core, end string, n int) string {
		return strings.Repeat(open, n) + core + strings.Repeat(end, n)
	}
	const self, render = `templatestring(x, {x = x})`, `templatestring(x, {})`
	for _, c := range []struct{ src, x, want string }{
		{self, "${" + self + "}", "too much"},
		{self, "${try(" + self + `, "")}`, "too much"},
		{self, "${" + self + "}${" + self + "}", "too much"},
		{self, "${try(" + self + `, "")}${try(` + self + `, "")}`, "too much"},
		{`templatestring(x, {x = x, n = 40})`,
			`%{ if n > 0 }` + strings.Repeat(`${templatestring(x, {x = x, n = n - 1})}`, 2) + `%{ endif }`, "too much"},
		{`templatestring(x, {x = x, n = 500})`, `%{ if n > 0 }${templatestring(x, {x = x, n = n - 1})}%{ endif }`, ""},
		{render, "${" + nested("(", "1", ")", 1001) + "}", "too deep"},
		{render, "${" + nested("!", "true", "", 5001) + "}", "too deep"},
		{render, "${" + nested("true ? 1 : ", "1", "", 5001) + "}", "too deep"},
		{render, nested("%{ if true }", "", "%{ endif }", 1001), "too deep"},
		{render, strings.Repeat("%{ if true }${true ? (1) : -1}%{ endif }", 1001), ""},
		{"jsondecode(x)", nested("[", "", "]", 1000), ""},
		{"jsondecode(x)", nested("[", "", "]", 1001), "levels deep"},
		{"yamldecode(x)", nested("[", "", "]", 20000), "levels deep"},
		{"yamldecode(x)", nested("- ", "a", "", 1001), "levels deep"},
		{"yamldecode(x)", strings.Repeat("- [a]\n", 1001), ""},
		{"decode_tfvars(x)", "a = " + nested("[", "", "]", 1001), "too deep"},
		{"decode_tfvars(x)", "a = " + nested("[for a in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] : ", "a", "]", 12), "turns"},
		{"try(jsondecode(x), 1)", nested("[", "", "]", 1001), "levels deep"},
		{"try(" + render + ", 1)", "a${1e99999999}", "exponent"},
		{`format("%d", x)`, "1e99999999", "exponent"},
		{`try(format("%s%[1]f", x), 1)`, "-1e-99999999", "exponent"},
		{`formatlist("%d", [1, x])`, "1e99999999", "exponent"},
		{`format("%s-%d", x, "1e3")`, "12e45678", ""},
		{`formatlist("%s%s", toset([x, "${x}1"]), [1, 2])`, "12e45678", ""},
		{`format("%d%d", x)`, "1e99999999", "not enough arguments"},
		{`cidrhost("10.0.0.0/8", x)`, "1e99999999", "exponent"},
		{`convert({a = [x]}, object({a = set(number)}))`, "1e99999999", "exponent"},
	} {
		_, diags := evalWith(Options{}, c.src, map[string]cty.Value{"x": cty.StringVal(c.x)})
		if msg := diags.Error(); diags.HasErrors() != (c.want != "") || !strings.Contains(msg, c.want) || len(msg) > 300 {
			t.Errorf("%s of %.60s: got %.400s, want %q", c.src, c.x, msg, c.want)
		}
	}
}

func TestOptionsReachTemplates(t *testing.T) {
	o := Options{Env: sys.Env{Dir: t.TempDir()}, PlanTimestamp: time.Unix(0, 0), Extra: func() map[string]function.Function {
		return map[string]function.Function{"provider::p::up": stdlib.UpperFunc}
	}}
	if err := os.WriteFile(filepath.Join(o.Env.Dir, "t"),
		[]byte("\ufeff${provider::p::up(\"a\")}\r\n${plantimestamp()}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, diags := evalWith(o, `templatefile("t", {})`, nil); !got.RawEquals(cty.StringVal("A\r\n1970-01-01T00:00:00Z")) {
		t.Errorf("got %#v, %v", got, diags)
	}
}

func BenchmarkLargeArguments(b *testing.B) {
	elems := make([]cty.Value, 100_000)
	attrs := map[string]cty.Value{}
	for i := range elems {
		elems[i] = cty.StringVal(strconv.Itoa(i))
		attrs[strconv.Itoa(i)] = elems[i]
	}
	ctx := &hcl.EvalContext{
		Functions: Table(Options{}),
		Variables: map[string]cty.Value{"t": cty.TupleVal(elems), "o": cty.ObjectVal(attrs)},
	}
	for _, src := range []string{
		`join(",",t)`, "toset(t)", "tolist(t)", "tomap(o)", "concat(t,t)", "distinct(t)", "compact(t)", "sort(t)", "zipmap(t,t)",
		"merge(o,o)", "flatten([t])", "coalescelist(t)", "coalesce(t,[])", "setunion(t,t)", "setproduct(t,[1])", "matchkeys(t,t,t)",
		"chunklist(t,2)", `formatlist("%s",t)`, "jsondecode(jsonencode(o))", "element(t,5)", "length(t)", `lookup(o,"5",0)`,
	} {
		expr, _ := hclsyntax.ParseExpression([]byte(src), "test", hcl.InitialPos)
		b.Run(src, func(b *testing.B) {
			for b.Loop() {
				if _, diags := expr.Value(ctx); diags.HasErrors() {
					b.Fatal(diags)
				}
			}
		})
	}
}

func BenchmarkTable(b *testing.B) {
	for b.Loop() {
		Table(Options{})
	}
}

func TestRSADecrypt(t *testing.T) {
	key, err := rsa.GenerateKey(cryptorand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	block, keyErr := ssh.MarshalPrivateKey(key, "")
	//nolint:staticcheck // The padding that rsadecrypt undoes.
	data, err := rsa.EncryptPKCS1v15(cryptorand.Reader, &key.PublicKey, []byte("hello"))
	if err := errors.Join(keyErr, err); err != nil {
		t.Fatal(err)
	}
	vars := map[string]cty.Value{"c": cty.StringVal(toBase64(data)), "k": cty.StringVal(string(pem.EncodeToMemory(block)))}
	if got, diags := evalWith(Options{}, "rsadecrypt(c, k)", vars); !got.RawEquals(cty.StringVal("hello")) {
		t.Errorf("got %#v, %v", got, diags)
	}
}

// TestBeyondThePeers has the calls that both peers refuse, or get wrong.
func TestBeyondThePeers(t *testing.T) {
	for src, want := range map[string]string{
		`cidrsubnets("fd00::/16", 48, 40, 112)`:         `["fd00::/64" "fd00:0:0:100::/56" "fd00:0:0:200::/128"]`,
		`cidrsubnets("fd00::/16", 113)`:                 "only 112 more bits",
		`cidrsubnets("fd00::/16", 1, 1, 100)`:           "no room left",
		`csvdecode("\ufeffname,role\r\na,b")[0].name`:   `"a"`,
		`csvdecode(sensitive("\ufeffname\na"))[0].name`: `!"a"`,
		`csvdecode("\ufeffname;role\na;b")`:             "semicolons",
		`csvdecode("\"name\"\t\"role\"\na\tb")`:         "tabs",
		`csvdecode("\"a;b\"\n1")[0]["a;b"]`:             `"1"`,
		`csvdecode("a;b,c\n1,2")[0].c`:                  `"2"`,
		`jsondecode("\ufeff[1]")`:                       "[1]",
		`yamldecode("\ufeffa: 1").a`:                    "1",
		`decode_tfvars("\ufeffa = 1").a`:                "1",
	} {
		v, diags := evalWith(Options{}, src, nil)
		if diags.HasErrors() && !strings.Contains(diags.Error(), want) || !diags.HasErrors() && sketch(v) != want {
			t.Errorf("%s: got %#v, %v; want %s", src, v, diags, want)
		}
	}
}

// The type of an unknown result decides that of a conditional, which must be the same in the plan as at apply.
func TestUnknownResultsKeepTheirType(t *testing.T) {
	for src, want := range map[string]cty.Type{
		`tolist(toset([u, "web"]))`: cty.List(cty.String),
		`sum(split(",", u))`:        cty.Number,
		`index(["a"], u)`:           cty.Number,
		`index(d, "a")`:             cty.Number,
	} {
		if v, diags := evalWith(Options{}, src, variables()); diags.HasErrors() || v.IsKnown() || !v.Type().Equals(want) {
			t.Errorf("%s: got %#v, %v", src, v, diags)
		}
	}
}
