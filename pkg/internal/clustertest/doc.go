// Package clustertest tests the commands on several nodes at once, on a simulated
// disk. The oracle is the list of batches that the test itself has written.
package clustertest
