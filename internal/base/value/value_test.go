package value

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

type gen struct{ *rand.Rand }

func (g gen) typ(depth int, constraint bool) cty.Type {
	kinds := 9
	if depth == 0 {
		kinds = 4
	}
	switch g.IntN(kinds) {
	case 0:
		return cty.Number
	case 1:
		return cty.Bool
	case 2:
		if constraint {
			return cty.DynamicPseudoType
		}
	case 4:
		return cty.List(g.typ(depth-1, constraint))
	case 5:
		return cty.Set(g.typ(depth-1, constraint))
	case 6:
		return cty.Map(g.typ(depth-1, constraint))
	case 7:
		return cty.Tuple([]cty.Type{g.typ(depth-1, constraint), g.typ(depth-1, constraint)})
	case 8:
		attrs := map[string]cty.Type{"a": g.typ(depth-1, constraint), "b": g.typ(depth-1, constraint)}
		if constraint && g.IntN(2) == 0 {
			return cty.ObjectWithOptionalAttrs(attrs, []string{"b"})
		}
		return cty.Object(attrs)
	}
	return cty.String
}

// near makes a value that often converts to ty, written mostly as tuples and objects.
func (g gen) near(ty cty.Type, wild bool) cty.Value {
	switch n := g.IntN(30); {
	case n == 0:
		return cty.NullVal(cty.DynamicPseudoType)
	case n == 1:
		return cty.NullVal(ty.WithoutOptionalAttributesDeep())
	case n == 2 && wild:
		return cty.UnknownVal(ty.WithoutOptionalAttributesDeep())
	case n == 3 && wild:
		return g.near(ty, wild).Mark(Sensitive)
	case n == 4 || ty == cty.DynamicPseudoType:
		return g.near(g.typ(g.IntN(2), false), wild)
	}
	var elems []cty.Value
	attrs := map[string]cty.Value{}
	switch {
	case ty == cty.String:
		return cty.StringVal([]string{"1", "true", "<é\n\u2028\b\x7f\"", ""}[g.IntN(4)])
	case ty == cty.Number:
		return cty.MustParseNumberVal([]string{"0", "-3", "0.1", "1e30"}[g.IntN(4)])
	case ty == cty.Bool:
		return cty.BoolVal(g.IntN(2) == 0)
	case ty.IsTupleType():
		return cty.TupleVal([]cty.Value{g.near(typeAt(ty, 0), wild), g.near(typeAt(ty, 1), wild)})
	case ty.IsObjectType():
		for _, k := range []string{"a", "b"}[:min(2, 1+g.IntN(4))] {
			attrs[k] = g.near(typeOf(ty, k), wild)
		}
		return cty.ObjectVal(attrs)
	}
	for i := range g.IntN(5) {
		elems = append(elems, g.near(ty.ElementType(), wild))
		attrs[string(rune('a'+i))] = elems[i]
	}
	typed := len(elems) > 0 && len(distinctTypes(elems)) == 1 && g.IntN(3) == 0
	switch {
	case ty.IsMapType() && typed:
		return cty.MapVal(attrs)
	case ty.IsMapType():
		return cty.ObjectVal(attrs)
	case typed:
		return cty.ListVal(elems)
	}
	return cty.TupleVal(elems)
}

// reference is cty's conversion; ok is false for the odd input that makes cty panic.
func reference(v cty.Value, ty cty.Type) (out cty.Value, ok bool, err error) {
	defer func() { ok = recover() == nil }()
	out, err = convert.Convert(v, ty)
	return out, true, err
}

func TestConvertMatchesCty(t *testing.T) {
	g := gen{rand.New(rand.NewPCG(1, 2))}
	failures := 0
	for range 20000 {
		ty := g.typ(3, true)
		v := g.near(ty, true)
		want, ok, wantErr := reference(v, ty)
		if !ok {
			continue
		}
		if got, err := Convert(v, ty); (err == nil) != (wantErr == nil) || err == nil && !got.RawEquals(want) {
			t.Errorf("%#v\nto %#v\ngot  %#v, %v\nwant %#v, %v", v, ty, got, err, want, wantErr)
			failures++
			if failures > 3 {
				return
			}
		}
	}
}

func TestJSONMatchesCty(t *testing.T) {
	g := gen{rand.New(rand.NewPCG(3, 4))}
	for range 5000 {
		ty := g.typ(3, true).WithoutOptionalAttributesDeep()
		v, ok, err := reference(g.near(ty, false), ty)
		if !ok || err != nil {
			continue
		}
		want, wantErr := ctyjson.Marshal(v, ty)
		got, err := AppendJSON(nil, v, ty)
		if (err == nil) != (wantErr == nil) || !bytes.Equal(got, want) {
			t.Fatalf("%#v\ngot  %s, %v\nwant %s, %v", v, got, err, want, wantErr)
		}
		back, err := FromJSON(got, ty)
		if errors.Is(err, errMixed) || err != nil && strings.Contains(err.Error(), errMixed.Error()) {
			continue // cty panics
		}
		if wantBack, wantErr := ctyjson.Unmarshal(want, ty); (err == nil) != (wantErr == nil) || err == nil && !back.RawEquals(wantBack) {
			t.Fatalf("%s\ngot  %#v, %v\nwant %#v, %v", got, back, err, wantBack, wantErr)
		}
		if _, err := FromJSON(got[:len(got)/2], ty); err == nil && !ty.IsPrimitiveType() {
			t.Fatalf("half of %s was accepted", got)
		}
	}
}

func TestALargeTextKeepsItsOwnType(t *testing.T) {
	items := slices.Repeat([]cty.Value{cty.StringVal("x")}, largeText)
	want := cty.TupleVal([]cty.Value{cty.ListVal(items), cty.ListVal(items), cty.TupleVal(items), cty.ListVal(items[1:])})
	ty := cty.Tuple(slices.Repeat([]cty.Type{cty.DynamicPseudoType}, 4))
	text, err := AppendJSON(nil, want, ty)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := FromJSON(text, ty); err != nil || !got.RawEquals(want) {
		t.Errorf("it comes back as another value (%v)", err)
	}
}

func TestFromJSON(t *testing.T) {
	ty := cty.Object(map[string]cty.Type{"a": cty.List(cty.Number), "d": cty.DynamicPseudoType})
	for src, want := range map[string]string{
		`{}`: `{"a":null,"d":null}`,
		`{"a":["1"],"d":{"type":"string","value":true}}`: `{"a":[1],"d":"true"}`,
		`{"a":[1,true]}`:                     `.a[1]: number is required`,
		`{"x":1}`:                            `unsupported attribute "x"`,
		`{"d":{"type":["list"],"value":[]}}`: `.d: invalid description of a type`,
	} {
		v, err := FromJSON([]byte(src), ty)
		if err != nil && ErrorText(err) != want || err == nil && string(AppendSimpleJSON(nil, v)) != want {
			t.Errorf("%s: got %#v, %v; want %s", src, v, err, want)
		}
	}
}

// TestLayout checks the walks that read cty's representation against its public ones.
func TestLayout(t *testing.T) {
	for mirror, real := range map[reflect.Type]reflect.Type{reflect.TypeFor[rawValue](): reflect.TypeFor[cty.Value](),
		reflect.TypeFor[rawSet](): reflect.TypeOf(payload(cty.SetValEmpty(cty.String)))} {
		if real.NumField() != 2 || real.Field(0).Type != mirror.Field(0).Type || real.Field(1).Type != mirror.Field(1).Type {
			t.Fatalf("%s no longer mirrors %s", mirror, real)
		}
	}
	g := gen{rand.New(rand.NewPCG(5, 6))}
	for range 5000 {
		ty := g.typ(2, false)
		v, ok, err := reference(g.near(ty, true), ty)
		other, otherOK, otherErr := reference(g.near(ty, false), ty)
		if !ok || err != nil || !otherOK || otherErr != nil {
			continue
		}
		want, marks := v.UnmarkDeepWithPaths()
		plain, paths, _ := Unmark(v)
		for what, holds := range map[string]bool{
			"Unmark":        plain.RawEquals(want) && len(paths) == len(marks),
			"MarkPaths":     MarkPaths(plain, paths, Sensitive).RawEquals(v),
			"Has":           Has(v, Sensitive) == v.HasMarkDeep(Sensitive) && !Has(v, Ephemeral),
			"Equal":         Equal(v, plain) == plain.IsWhollyKnown() && Equal(v, other) == plain.RawEquals(other),
			"UnknownAsNull": UnknownAsNull(plain).RawEquals(cty.UnknownAsNull(plain)),
		} {
			if !holds {
				t.Fatalf("%s is wrong for %#v", what, v)
			}
		}
	}
}

func TestPaths(t *testing.T) {
	path := cty.GetAttrPath("a").IndexInt(0).IndexString("k")
	if got := PathString(path); got != `.a[0]["k"]` {
		t.Errorf("got %s", got)
	}
	v := cty.ObjectVal(map[string]cty.Value{"a": cty.ListVal([]cty.Value{cty.True})})
	if got := MarkPaths(v, []cty.Path{path, cty.GetAttrPath("b")}, Sensitive); !got.RawEquals(v) {
		t.Errorf("paths to nowhere gave %#v", got)
	}
	if n := testing.AllocsPerRun(10, func() { Unmark(v) }); n != 0 {
		t.Errorf("Unmark of a plain value allocates %v times", n)
	}
}

func Benchmark(b *testing.B) {
	strs := make([]cty.Value, 100_000)
	unknowns := make([]cty.Value, 100_000)
	objects := make([]cty.Value, 1000)
	for i := range strs {
		strs[i] = cty.StringVal(strconv.Itoa(i))
		unknowns[i] = cty.UnknownVal(cty.String)
		objects[i%1000] = cty.ObjectVal(map[string]cty.Value{"id": strs[i], "n": cty.NumberIntVal(int64(i))})
	}
	list := cty.ListVal(objects)
	set := cty.SetVal(objects)
	toList := cty.List(cty.DynamicPseudoType)
	data, _ := AppendJSON(nil, list, list.Type())
	for name, f := range map[string]func(){
		"Convert100k":           func() { _, _ = Convert(cty.TupleVal(strs), toList) },
		"ConvertUnknownSet100k": func() { _, _ = Convert(cty.TupleVal(unknowns), cty.Set(cty.String)) },
		"ctyConvert10k":         func() { _, _ = convert.Convert(cty.TupleVal(strs[:10_000]), toList) },
		"EqualSet":              func() { Equal(set, set) },
		"AppendJSON":            func() { _, _ = AppendJSON(nil, list, list.Type()) },
		"ctyMarshal":            func() { _, _ = ctyjson.Marshal(list, list.Type()) },
		"FromJSON":              func() { _, _ = FromJSON(data, list.Type()) },
		"ctyUnmarshal":          func() { _, _ = ctyjson.Unmarshal(data, list.Type()) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f()
			}
		})
	}
}
