// Package crashtest holds only tests. They run the library and the commands on a
// simulated disk, and crash or fail every operation in turn. docs/crashes.md says
// what must hold afterwards.
//
// LOGTOOL_LONG=1 runs the long version: every fault, nine power cuts at every crash
// point, and a recovery from each disk that they leave. Only the second crash is
// sampled. Of a run with n crash points, one recovery in n/8, drawn by a fixed seed
// from all of them alike, is itself crashed at every operation.
package crashtest
