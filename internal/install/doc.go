// Package install groups the libraries that bring providers and modules into a working directory.
//
// cliconfig reads the user's settings, registry talks to servers, lockfile keeps the selections, and unpack
// writes packages to disk. providers and modules build on those four.
package install
