// Package campaign holds only tests. They write log directories as a broker
// would, damage them as disks do, and hold logtool's answers and repairs against
// what was written. They share no parser or index builder with logtool.
//
// A trial follows from its seed alone. The environment chooses the trials:
//
//	LOGTOOL_TRIALS=20000  run seeds 1 to 20000, paste the advice of a tenth, and crowd their files with faults
//	LOGTOOL_SEED=17       run that trial alone, and log each command; '17 40' runs both
//	LOGTOOL_KEEP=DIR      with a seed: keep DIR/logs, as damaged, and DIR/replica
//
// The long run needs go test's -timeout 0, and -v shows the tally of one that passes.
package campaign
