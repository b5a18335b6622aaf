// Package wire holds the messages of plugin protocol 6.
//
// They serve for protocol 5 too, whose messages have the same field numbers except for two in a schema's attribute.
//
// wire.pb.go is generated from tfprotov6/internal/tfplugin6/tfplugin6.proto in the module
// github.com/hashicorp/terraform-plugin-go, at the version that go.mod pins. That file is copyright IBM Corp. and under the
// Mozilla Public License 2.0 (https://mozilla.org/MPL/2.0/). The generator renames its package, leaves out its
// comments, its service and the messages that loam does not use, and adds four fields that Terraform 1.16 defines.
package wire

//go:generate go run ./gen
