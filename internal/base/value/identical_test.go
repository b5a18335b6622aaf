package value_test

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
)

func texts(n int) []cty.Value {
	all := make([]cty.Value, n)
	for i := range all {
		all[i] = cty.StringVal(strconv.Itoa(i))
	}
	return all
}

func TestIdenticalTellsEveryDifference(t *testing.T) {
	large := cty.ListVal(texts(500))
	distinct := func() []cty.Value {
		a := cty.StringVal("a")
		return []cty.Value{
			a, a.Mark(value.Sensitive), a.Mark(value.Ephemeral), cty.StringVal("1"), cty.NumberIntVal(1), cty.Zero, cty.True,
			cty.NullVal(cty.String), cty.NullVal(cty.Number), cty.DynamicVal, cty.UnknownVal(cty.String),
			cty.EmptyObjectVal, cty.EmptyTupleVal, cty.ListValEmpty(cty.String), cty.ListValEmpty(cty.Number), cty.MapValEmpty(cty.String),
			cty.TupleVal([]cty.Value{a}), cty.ListVal([]cty.Value{a}), cty.ListVal([]cty.Value{a.Mark(value.Sensitive)}),
			cty.MapVal(map[string]cty.Value{"a": a}), cty.MapVal(map[string]cty.Value{"b": a}), cty.ObjectVal(map[string]cty.Value{"a": a}),
			large, large.Mark(value.Sensitive), cty.ObjectVal(map[string]cty.Value{"a": large}),
		}
	}
	for i, a := range distinct() {
		for j, b := range distinct() {
			if value.Identical(a, b) != (i == j) {
				t.Errorf("values %d and %d: identical is %t", i, j, i != j)
			}
		}
	}
	if value.Identical(large, cty.ListVal(append(texts(499), cty.StringVal("other")))) {
		t.Error("two large lists that differ at the end are identical")
	}
}

func TestNotesAreNotMixedUp(t *testing.T) {
	for round := range 300 {
		elements := texts(200)
		switch round % 3 {
		case 1:
			elements[150] = elements[150].Mark(value.Sensitive)
		case 2:
			elements[150] = cty.UnknownVal(cty.String)
		}
		v := cty.ListVal(elements)
		for range 2 {
			if value.Marked(v) != (round%3 == 1) || value.Known(v) != (round%3 != 2) {
				t.Fatalf("round %d has another list's note", round)
			}
		}
		if round%20 == 0 {
			runtime.GC()
		}
	}
	repeated := cty.ListVal(append(texts(200), texts(200)...))
	if value.Position(repeated, "7") != 7 || value.Position(repeated, "x") != -1 {
		t.Error("a position is not the first")
	}
}

func TestASetOfLongNumbersIsCtys(t *testing.T) {
	var numbers []cty.Value
	for i := range int64(60) {
		numbers = append(numbers, cty.NumberIntVal(1700000000000000000+i%40), cty.MustParseNumberVal(fmt.Sprint("0.1234567890123", i%7)))
	}
	got := value.SetOf(numbers)
	if !got.RawEquals(cty.SetVal(numbers)) || !value.Equal(got, cty.SetVal(numbers)) {
		t.Errorf("the set is %#v", got)
	}
	numbers[60] = cty.NumberIntVal(1700000000000000099)
	if value.Equal(got, value.SetOf(numbers)) {
		t.Error("sets that differ in a last digit are equal")
	}
}
