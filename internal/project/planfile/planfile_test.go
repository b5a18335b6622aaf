package planfile

import (
	"archive/zip"
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/plan/plantest"
	"github.com/loam-iac/loam/internal/provider/schema"
)

var alike = cmp.Options{
	cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(schema.Block{}),
	cmp.Comparer(func(a, b cty.Value) bool {
		return a == cty.NilVal && b == cty.NilVal || a != cty.NilVal && b != cty.NilVal && a.RawEquals(b)
	}),
	cmp.Comparer(cty.Type.Equals), cmp.Comparer(cty.Path.Equals),
}

func sample() *File {
	return &File{
		Plan:    plantest.Sample(),
		Sources: map[string][]byte{"main.tf": []byte("# main"), "../m/empty.tf": {}},
		Modules: map[addr.Module]Module{"module.app": {Dir: "../m", Source: "../m", Version: "1.0.0"}},
		Lock:    []byte("# lock"), Backend: Backend{Type: "s3", Config: []byte(`{"key":"k"}`), Workspace: "prod"},
		Spec: &Spec{Name: "spec.yaml", Data: []byte("resources: []")},
	}
}

func encoded(t testing.TB, f *File) []byte {
	t.Helper()
	data, err := Encode(f)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func roundTrip(t *testing.T, f *File) {
	t.Helper()
	got, err := Decode(encoded(t, f))
	if err != nil {
		t.Fatal(err)
	}
	if d := cmp.Diff(f, got, alike); d != "" {
		t.Error(d)
	}
}

// fill sets every field, so that one of a type that cannot be saved fails the test.
func fill(v reflect.Value) {
	switch p := v.Addr().Interface().(type) {
	case *cty.Value:
		*p = cty.StringVal("v")
	case *cty.Path:
		*p = cty.GetAttrPath("a").IndexInt(1).IndexString("k")
	case *addr.ModuleInstance:
		*p = addr.Root.Child("m", addr.IntKey(1))
	case *addr.Key:
		*p = addr.StringKey("k")
	case *time.Time:
		*p = time.Unix(1, 2).UTC()
	case *schema.Block, *schema.Resource:
		if r, ok := p.(*schema.Resource); ok {
			r.Block = &schema.Block{}
		}
	default:
		fillKind(v)
	}
}

func fillKind(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.String:
		v.SetString("s")
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0))
		fill(v.Index(1))
	case reflect.Map:
		key := reflect.New(v.Type().Key()).Elem()
		element := reflect.New(v.Type().Elem()).Elem()
		fill(key)
		fill(element)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, element)
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

func TestEveryFieldIsSaved(t *testing.T) {
	f := sample()
	roundTrip(t, f)
	fill(reflect.ValueOf(f.Plan).Elem())
	f.Plan.Schedule = nil // it follows from the rest
	f.Plan.Folder = ""
	roundTrip(t, f)
}

func TestValuesComeBackExactly(t *testing.T) {
	secret := cty.StringVal("s").Mark(value.Sensitive)
	roundTrip(t, &File{Plan: &plan.Plan{Variables: map[string]cty.Value{
		"numbers": cty.ListVal([]cty.Value{
			cty.NumberIntVal(-1),
			cty.NumberFloatVal(0.1),
			cty.MustParseNumberVal("0.1"),
			cty.MustParseNumberVal("1e40"),
			cty.PositiveInfinity,
		}),
		"unknowns": cty.TupleVal([]cty.Value{
			cty.DynamicVal, cty.UnknownVal(cty.List(cty.DynamicPseudoType)), cty.UnknownVal(cty.Bool).RefineNotNull(),
			cty.UnknownVal(cty.String).Refine().NotNull().StringPrefixFull("arn:").NewValue(),
			cty.UnknownVal(cty.Set(cty.String)).Refine().CollectionLengthLowerBound(2).NewValue(),
		}),
		"marks": cty.MapVal(map[string]cty.Value{"": secret, "null": cty.NullVal(cty.String).Mark(value.Sensitive)}),
		"set":   cty.SetVal([]cty.Value{cty.StringVal("a"), cty.UnknownVal(cty.String), cty.UnknownVal(cty.String)}).Mark(value.Sensitive),
		"empties": cty.TupleVal(
			[]cty.Value{cty.EmptyObjectVal, cty.EmptyTupleVal, cty.SetValEmpty(cty.Bool), cty.MapValEmpty(cty.Number), cty.False},
		),
	}}})
}

func TestLargePartsAreSavedOnce(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var some func(depth int) cty.Value
		some = func(depth int) cty.Value {
			// The lengths lie on both sides of the limit, and objects differ in nothing but their types.
			v := cty.StringVal(strings.Repeat("x", []int{1, 500, leastRepeated - 4, leastRepeated - 3, 2000}[random.IntN(5)]))
			switch kind := random.IntN(4); {
			case depth == 0:
			case kind == 0:
				v = cty.TupleVal([]cty.Value{some(depth - 1), some(depth - 1), some(depth - 1)})
			case kind == 1:
				v = cty.ObjectVal(map[string]cty.Value{"a": some(depth - 1), []string{"b", "c"}[random.IntN(2)]: some(depth - 1)})
			}
			if random.IntN(5) == 0 {
				return v.Mark(value.Sensitive)
			}
			return v
		}
		values := map[string]cty.Value{}
		for i := range 20 {
			values[strconv.Itoa(i)] = some(3)
		}
		roundTrip(t, &File{Plan: &plan.Plan{Variables: values}})
	}
	large := cty.StringVal(strings.Repeat("x", 100_000))
	size := len(encoded(t, &File{Plan: &plan.Plan{Variables: map[string]cty.Value{"a": large, "b": large.Mark(value.Sensitive)}}}))
	if size > 150_000 {
		t.Errorf("the file has %d bytes", size)
	}
}

func TestEphemeralValuesAreRefused(t *testing.T) {
	if _, err := Encode(&File{Plan: &plan.Plan{Variables: map[string]cty.Value{"v": cty.True.Mark(value.Ephemeral)}}}); err == nil {
		t.Error("an ephemeral value was saved")
	}
}

// The files in testdata are never written again: they stand for the plans that users hold.
func TestEachVersionStillOpens(t *testing.T) {
	for _, name := range []string{"v1", "v2"} {
		data, err := Read(sys.Env{}, "testdata/"+name+".plan")
		if err != nil {
			t.Fatal(err)
		}
		f, err := Decode(data)
		if err != nil {
			t.Fatal(err)
		}
		c := f.Plan.Change(plantest.Object("acme_thing.network"))
		if c == nil || c.Action != plan.DeleteThenCreate || c.After.GetAttr("input").AsString() != "new" || f.Backend.Workspace != "prod" {
			t.Errorf("%s: read %+v", name, c)
		}
		if name == "v2" && f.Plan.Variables["b"].AsString() != strings.Repeat("x", 2000) {
			t.Error("the repeated value is not whole")
		}
	}
}

func TestWriteIsPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "saved")
	if err := os.WriteFile(path, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := Write(sys.Env{}, path, []byte("plan")); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
	if data, err := Read(sys.Env{}, path); string(data) != "plan" {
		t.Errorf("read %q, %v", data, err)
	}
}

func deflated(t *testing.T, name string, content []byte) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	w, err := archive.Create(name)
	if err == nil {
		_, err = w.Write(content)
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestRefusals(t *testing.T) {
	whole := encoded(t, sample())
	newer, _ := pack(map[string][]byte{manifestName: []byte(`{"version":3,"backend":[]}`)})
	for _, tc := range []struct {
		data []byte
		want string
	}{
		{[]byte(`{"version":4}`), "not a plan file"},
		{deflated(t, "tfplan", nil), "Terraform or OpenTofu"},
		{deflated(t, manifestName, make([]byte, 10<<20)), "packed anew"},
		{newer, "plan format 3"},
		{whole[:len(whole)/2], "damaged"},
		{bytes.Replace(whole, []byte("north"), []byte("south"), 1), "checksum"},
	} {
		if _, err := Decode(tc.data); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got %v, want %q", err, tc.want)
		}
	}
}

// FuzzDecode packs its input, or hardly any would get past the archive's checksums.
func FuzzDecode(f *testing.F) {
	members, _ := unpack(encoded(f, sample()))
	head := members[manifestName]
	body := members[planName]
	empty, _ := encodePlan(&plan.Plan{})
	f.Add([]byte(`{"version":2}`), empty)
	f.Add(head, body[:len(body)/2])
	f.Add(head, body)
	old, err := os.ReadFile("testdata/v1.plan")
	if err != nil {
		f.Fatal(err)
	}
	members, _ = unpack(old)
	f.Add(members[manifestName], members[planName])
	f.Fuzz(func(t *testing.T, head, body []byte) {
		data, _ := pack(map[string][]byte{manifestName: head, planName: body, sourceName(0): {}, sourceName(1): {}})
		file, err := Decode(data)
		if err != nil {
			return
		}
		if again, err := Decode(encoded(t, file)); err != nil || len(again.Plan.Changes) != len(file.Plan.Changes) {
			t.Errorf("what was written does not read back: %v", err)
		}
	})
}

func BenchmarkEncode100000(b *testing.B) {
	f := &File{Plan: plantest.Large(100_000)}
	for b.Loop() {
		encoded(b, f)
	}
}

func BenchmarkDecode100000(b *testing.B) {
	data := encoded(b, &File{Plan: plantest.Large(100_000)})
	for b.Loop() {
		if _, err := Decode(data); err != nil {
			b.Fatal(err)
		}
	}
}

// The file in testdata is never written again.
func TestEstateVersion1StillOpens(t *testing.T) {
	data, err := Read(sys.Env{}, "testdata/estate-v1.plan")
	if err != nil {
		t.Fatal(err)
	}
	e, err := DecodeEstate(data)
	if err != nil || len(e.Roots) != 2 || !slices.Equal(e.Roots[1].After, []string{"net"}) {
		t.Fatalf("read %+v, %v", e, err)
	}
	app, err := Decode(e.Roots[1].File)
	if err != nil {
		t.Fatal(err)
	}
	if c := app.Plan.Change(plantest.Object("terraform_data.app")); c == nil || c.After.GetAttr("input").IsKnown() {
		t.Errorf("read %+v", c)
	}
}
