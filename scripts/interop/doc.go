// Package interop holds the tests in which a real Kafka judges logtool:
//
//	go test -tags interop ./scripts/...
//
// They need Java 17, kcat, and Maven the first time. Without those they fail.
//
// A broker takes seconds to start, so a test gives each of its cases a partition
// and starts the broker on all of them at once. What a partition should hold is
// worked out from what was sent to it, never from what logtool says of it.
package interop
