// Package wire holds the messages of plugin protocol 6, generated from tfplugin6.proto in terraform-plugin-go (MPL-2.0).
//
// They serve for protocol 5 too, whose messages have the same field numbers except for two in a schema's attribute.
package wire

//go:generate go run ./gen
