// Package release has only tests. They hold this build to what the released
// binary printed and wrote, which testdata/release keeps; testdata/README.md
// says how to record and to correct that.
package release
