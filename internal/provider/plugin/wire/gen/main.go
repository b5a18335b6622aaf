// Command gen writes wire.pb.go from the protocol definition in the terraform-plugin-go module that go.mod pins.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

// credit is formatted with the source's own notice, which its licence requires to be kept.
const credit = "// Generated from tfplugin6.proto in github.com/hashicorp/terraform-plugin-go, which bears this notice:\n//\n%s\n\n"

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/hashicorp/terraform-plugin-go").Output()
	if err != nil {
		return err
	}
	dir := filepath.Join(strings.TrimSpace(string(module)), "tfprotov6", "internal", "tfplugin6")
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{dir}})}
	files, err := compiler.Compile(context.Background(), "tfplugin6.proto")
	if err != nil {
		return err
	}
	file := protodesc.ToFileDescriptorProto(files[0])
	// Under names of their own, these messages can be linked beside the SDK's.
	file.Name = new("loam/wire.proto")
	file.Package = new("loam.wire")
	file.Service = nil
	file.Options.GoPackage = new("github.com/loam-iac/loam/internal/provider/plugin/wire")
	unused := regexp.MustCompile(`StateStore|StateByte|ChunkMeta|ockState|GetStates|DeleteState|GetMetadata`)
	file.MessageType = slices.DeleteFunc(file.MessageType,
		func(m *descriptorpb.DescriptorProto) bool { return unused.MatchString(m.GetName()) })
	rename(file.MessageType)
	extend("", file.MessageType)

	plugin, err := protogen.Options{}.New(&pluginpb.CodeGeneratorRequest{
		FileToGenerate: []string{file.GetName()},
		ProtoFile:      []*descriptorpb.FileDescriptorProto{protodesc.ToFileDescriptorProto(files[0].Imports().Get(0)), file},
	})
	if err != nil {
		return err
	}
	gengo.GenerateFile(plugin, plugin.FilesByPath[file.GetName()])
	response := plugin.Response()
	if response.Error != nil {
		return errors.New(response.GetError())
	}
	source, err := os.ReadFile(filepath.Join(dir, "tfplugin6.proto"))
	if err != nil {
		return err
	}
	notice, _, _ := strings.Cut(string(source), "\n\n")
	return os.WriteFile("wire.pb.go", append(fmt.Appendf(nil, credit, notice), response.File[0].GetContent()...), 0o644)
}

func rename(messages []*descriptorpb.DescriptorProto) {
	for _, m := range messages {
		for _, f := range m.Field {
			if name, ok := strings.CutPrefix(f.GetTypeName(), ".tfplugin6."); ok {
				f.TypeName = new(".loam.wire." + name)
			}
		}
		rename(m.NestedType)
	}
}

// later has, by message, the fields that Terraform 1.16 gives protocol 6.11 and that the module's copy lacks.
var later = map[string][]*descriptorpb.FieldDescriptorProto{
	".ClientCapabilities": {
		field("store_planned_private", 3, descriptorpb.FieldDescriptorProto_TYPE_BOOL),
		field("computed_blocks_allowed", 4, descriptorpb.FieldDescriptorProto_TYPE_BOOL),
	},
	".Schema.Block":               {field("computed", 8, descriptorpb.FieldDescriptorProto_TYPE_BOOL)},
	".PlanResourceChange.Request": {field("planned_private", 9, descriptorpb.FieldDescriptorProto_TYPE_BYTES)},
}

func field(name string, number int32, kind descriptorpb.FieldDescriptorProto_Type) *descriptorpb.FieldDescriptorProto {
	label := descriptorpb.FieldDescriptorProto_LABEL_OPTIONAL
	return &descriptorpb.FieldDescriptorProto{Name: &name, Number: &number, Type: &kind, Label: &label}
}

// extend adds the later fields. Once the module has one itself, generating fails on the duplicate.
func extend(parent string, messages []*descriptorpb.DescriptorProto) {
	for _, m := range messages {
		name := parent + "." + m.GetName()
		m.Field = append(m.Field, later[name]...)
		extend(name, m.NestedType)
	}
}
