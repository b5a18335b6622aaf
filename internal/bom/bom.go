// Package bom removes the byte order mark that Windows editors put at the start of a UTF-8 file.
package bom

import "bytes"

// Trim is the text without its mark, if it has one.
func Trim(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }
