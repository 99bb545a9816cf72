// Package crashtest holds only tests. They run the library and the commands on a
// simulated disk, and crash or fail every operation in turn. docs/crashes.md says
// what must hold afterwards. LOGTOOL_LONG=1 runs the long version.
package crashtest
