// Command testprovider is the provider example.com/loam/test, which fails, stalls, crashes and misbehaves on request.
// Package mirror builds it for tests. It serves protocol 6, or 5 if LOAM_TEST_PROTOCOL is 5 or its file name ends in _x5.
// With LOAM_TEST_PROTOCOL=6.11 it relies on planned private data and computed blocks; with LOAM_TEST_GENERATES set, it generates
// configuration; with LOAM_TEST_MOVE_DROPS_PRIVATE set, a move loses the private data.
//
// # The remote side
//
// Its folder is the provider's dir argument, else $LOAM_TEST_DIR, else "remote". That holds objects/ID.json for each object,
// which a test may edit or remove, and calls.log, with the lines "start CALL NAME" and "end CALL NAME" for the calls
// configure, create, read, update, delete, import, list, generate, data, open, renew, close and invoke.
// The name in configure is the provider's label. A call that gets a provider_meta also logs "meta NAME MODULE".
//
// # Types
//
//	provider "test"         dir, label, token (sensitive), read_delay (such as "20ms"), faults
//	provider_meta "test"    module
//	resource "test_object"  name (required) and zone force replacement; value, tags, secret (sensitive), password (write-only),
//	                        old (deprecated), faults; list block rule { port } and set block member { name }, each with a computed id;
//	                        on protocol 6 the nested attribute settings = { mode, id }. Computed: id (NAME-N, never used twice),
//	                        output (value again, unknown until applied), owner (the provider's label), password_hash (SHA-256).
//	                        Imports by id or by identity { id }. Schema version 0 called value "text"; identity version 0 called id "key".
//	resource "test_other"   the same, and the type to which a test_object can move
//	list "test_object"      name (finds the objects whose names start so), faults
//	data "test_lookup"      name (required), value, faults; computed: output (value, else name), token (the provider's),
//	                        ids (of the objects
//
// so named)
//
//	ephemeral "test_lease"  name (required), value, renew_after (a duration), faults; computed: token ("token-NAME")
//	action "test_notify"    name (required), messages (each is sent as progress), password (write-only), faults
//	function join           join(separator, parts...), which refuses the part "fail"
//	function labelled       the same, but offered only once the provider is configured, with its label as the first part
//
// # Faults
//
// The argument faults maps a call to what it should do, as in faults = { create = "stall:2s,partial" }. The calls are those above, and
// validate, plan and plan_destroy. Lines of "CALL NAME FAULTS" in the folder's file "faults" do the same with no change
// of configuration; NAME may be *. These work in any call:
//
//	fail        an error, about the argument name where there is one
//	warn        a warning
//	crash       a panic
//	stall:2s    wait that long, or fail when stopped; plain "stall" waits until stopped
//	await:FILE  wait until FILE exists in the folder, or fail when stopped
//	hang        wait for ever, even when stopped
//
// And these in some:
//
//	invalid       plan: a value other than the configured one
//	shallow       list: leave each object's value out
//	unstable      plan: another output each time
//	defer         plan: a deferral that was not allowed
//	legacy        plan, create, update: claim the legacy type system
//	leak          plan, create, update: return the write-only password
//	inconsistent  create, update: a value other than the planned one
//	unknown       create, update, read: leave output unknown
//	mistyped      create, update, read: an answer of the wrong type
//	null          create, update: return no object
//	refuse        create, update, delete: an error with no word of the object
//	partial       create, update: make the change, and return it with an error; delete: keep the object, and return it with an error
//	linger        create, update, delete: make the change first, and only then do what the other faults ask
//
// LOAM_TEST_START=crash or hang acts before the handshake. With LOAM_TEST_SCHEMA_REQUIRED set, configure fails unless
// the process has been asked for its schemas. With LOAM_TEST_REQUIRE_LABEL set, the provider's label is required.
// LOAM_TEST_FAREWELL names a file that is written half a second after serving has ended.
package main

import (
	"log"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server"
	tf "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
)

const source = "example.com/loam/test"

func main() {
	switch os.Getenv("LOAM_TEST_START") {
	case "crash":
		panic("asked to crash at the start")
	case "hang":
		time.Sleep(time.Hour)
	}
	var err error
	if os.Getenv("LOAM_TEST_PROTOCOL") == "5" || strings.HasSuffix(strings.TrimSuffix(os.Args[0], ".exe"), "_x5") {
		err = tf5server.Serve(source, func() tfprotov5.ProviderServer { return protocol5{s: newServer(5)} })
	} else if servesLatest() {
		serveLatest()
	} else {
		err = tf6server.Serve(source, func() tf.ProviderServer { return newServer(6) })
	}
	if err != nil {
		log.Fatal(err)
	}
	if farewell := os.Getenv("LOAM_TEST_FAREWELL"); farewell != "" {
		time.Sleep(500 * time.Millisecond)
		check(os.WriteFile(farewell, nil, 0o600))
	}
}
