// Package recover checks and repairs Kafka's directories while the broker is down.
//
// All of it is one pipeline: check, findings, plan, apply, undo. [Verify] stops
// at the findings and a dry run at the plan; [Truncate] and [Trim] are plans too.
// No intact batch is dropped or altered unless an option asks for it, all that
// is removed can be put back by [Undo], and a crash at any point leaves a state
// that the same call finishes.
//
// Calls that take several partitions go on after one fails. They then return a
// result for the rest together with an error. A failure to read is such an
// error, and never a finding.
//
// Import the package under another name where a file needs the builtin recover.
package recover
