// Package process holds only tests: those that need the built binary as a real
// process, for its memory, signals, user, limits and standard streams.
//
// LOGTOOL_LONG=1 runs every command on every hostile input, at full size, and
// kills at more points.
package process
