package twin_test

import (
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/provider/schema"
)

func TestWhichObjectsMayBeOne(t *testing.T) {
	type arguments map[string]string
	describe := func(required string, given arguments) (*schema.Resource, cty.Value) {
		block := &schema.Block{Attributes: map[string]*schema.Attribute{}}
		values := map[string]cty.Value{}
		for name, text := range given {
			block.Attributes[name] = &schema.Attribute{Type: cty.String, Required: name == required, Optional: name != required}
			values[name] = cty.StringVal(text)
			if text == "?" {
				values[name] = cty.UnknownVal(cty.String)
			}
		}
		return &schema.Resource{Block: block}, cty.ObjectVal(values)
	}
	for _, c := range []struct {
		required string
		a, b     arguments
		want     string
	}{
		{"name", arguments{"name": "db"}, arguments{"name": "web"}, "different"},
		{"name", arguments{"name": "db", "size": "1"}, arguments{"name": "db", "size": "2"}, "surely"},
		{"name", arguments{"name": "db", "region": "east"}, arguments{"name": "db", "region": "west"}, "possibly"},
		{"name", arguments{"name": "db"}, arguments{"name": "?"}, "possibly"},
		{"name", arguments{"name": "WWW.example.com."}, arguments{"name": "www"}, "possibly"},
		{"filename", arguments{"filename": "./a/../b"}, arguments{"filename": "b"}, "surely"},
		{"filename", arguments{"filename": "b.txt"}, arguments{"filename": "b.log"}, "different"},
		{"name", arguments{"name": "f", "filename": "1.zip"}, arguments{"name": "f", "filename": "2.zip"}, "surely"},
		{"bucket", arguments{"bucket": "b", "key": "x"}, arguments{"bucket": "b", "key": "y"}, "different"},
		{"bucket", arguments{"bucket": "b", "key": "./x//y"}, arguments{"bucket": "b", "key": "/x/y"}, "surely"},
		{"bucket", arguments{"bucket": "b", "key": ".x/"}, arguments{"bucket": "b", "key": ".x/y"}, "different"},
		{"cidr", arguments{"cidr": "10.0.0.0/8"}, arguments{"cidr": "11.0.0.0/8"}, "possibly"},
	} {
		sch, a := describe(c.required, c.a)
		_, b := describe(c.required, c.b)
		got := "different"
		switch first, second := twin.Folder("/work").Name(sch, a), twin.Folder("/work").Name(sch, b); {
		case twin.Folder("/work").Place(sch, a) != "" && twin.Folder("/work").Place(sch, a) == twin.Folder("/work").Place(sch, b):
			got = "surely"
		case first == second || first == "" || second == "":
			got = "possibly"
		}
		if got != c.want {
			t.Errorf("%v and %v: %s, want %s", c.a, c.b, got, c.want)
		}
	}
}

func TestOnlyAMarkTellsAnObjectAcrossAccounts(t *testing.T) {
	key := func(given map[string]string) string {
		block := &schema.Block{Attributes: map[string]*schema.Attribute{}}
		values := map[string]cty.Value{}
		for name, text := range given {
			block.Attributes[name] = &schema.Attribute{Type: cty.String, Required: name == "name" || name == "filename"}
			values[name] = cty.StringVal(text)
		}
		return twin.Folder("/work").WorldKey(&schema.Resource{Block: block}, cty.ObjectVal(values))
	}
	type attributes = map[string]string
	for _, c := range []struct {
		a, b attributes
		same bool
	}{
		{attributes{"filename": "./f"}, attributes{"filename": "f"}, true},
		{attributes{"id": "r", "name": "r"}, attributes{"id": "r", "name": "r"}, false},
		{attributes{"id": "r", "name": "r", "arn": "arn:1"}, attributes{"id": "r", "name": "r", "arn": "arn:1"}, true},
		{attributes{"id": "r", "name": "r", "arn": "arn:1"}, attributes{"id": "r", "name": "r", "arn": "arn:2"}, false},
		{attributes{"id": "/subscriptions/1/g", "name": "g"}, attributes{"id": "/subscriptions/1/g", "name": "g"}, true},
	} {
		if got := key(c.a) != "" && key(c.a) == key(c.b); got != c.same {
			t.Errorf("%v and %v: same is %v, want %v", c.a, c.b, got, c.same)
		}
	}
}
