package crashtest

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs/memfs"
)

// scenario is a command line on a damaged directory.
type scenario struct {
	name  string
	line  string
	edits []func(builder)
	lossy bool // the command gives up records on request
	gone  gone // what the logs must lack afterwards; they must hold all else
}

func edits(list ...func(builder)) []func(builder) { return list }

const (
	recoverAll    = "recover " + logDir
	recoverOrders = "recover " + orders
	asJSON        = " --json"
	elsewhere     = " --undo-dir spare/undo"
)

// notTiered moves the log start off the first base offset, where it marks a tiered topic.
var notTiered = written(logDir+"/"+checkpoint.LogStart, "0\n1\norders 0 1\n")

var scenarios = []scenario{
	{"torn tail", recoverOrders, edits(tear), false, nil},
	{"torn tail, unclean", recoverAll, edits(tear, unclean), false, nil},
	{"torn tails and lines", recoverAll + " --quick", edits(tornMany(2)), false, nil},
	{"indexes", recoverOrders, edits(wrongIndexes), false, nil},
	{"indexes, unclean", recoverOrders + " --no-undo", edits(wrongIndexes, unclean), false, nil},
	{"salvage", recoverOrders + " --salvage", edits(flip(orders, 200)), false, gone{{orders, 240, 250}}},
	{"salvage, unclean", recoverOrders + " --salvage" + elsewhere, edits(flip(orders, 100), unclean), false, gone{{orders, 140, 150}}},
	{"salvage, unchecked segment", recoverOrders + " --salvage --no-undo", edits(flip(orders, 0), noMarker), false, gone{{orders, 40, 50}}},
	{"salvage, two partitions", recoverAll + " --salvage", edits(flip(orders, 200), flip(other, 100)), false, gone{{orders, 240, 250}, {other, 140, 150}}},
	{"salvage, lost abort marker", recoverOrders + " --salvage", edits(flipBatch(orders, 200, 1)), false, nil},
	{"salvage and indexes", recoverOrders + " --salvage", edits(flip(orders, 100), flip(orders, 200), wrongIndexes), false, gone{{orders, 140, 150}, {orders, 240, 250}}},
	{"heal", recoverOrders + " --heal", edits(flip(orders, 0), flip(orders, 200)), false, nil},
	{"heal and torn tail", recoverAll + " --heal", edits(flip(other, 100), tear), false, nil},
	{"replica", recoverOrders + " --from-replica " + replica, edits(flip(orders, 100), withReplica), false, nil},
	{"recover --truncate", recoverOrders + " --truncate", edits(flip(orders, 100)), true, gone{{orders, 140, 300}}},
	{"recover --truncate, unclean", recoverOrders + " --truncate" + elsewhere, edits(flip(orders, 100), unclean), true, gone{{orders, 140, 300}}},
	{"swap", recoverOrders, edits(swap), false, compacted()},
	{"swap half done, unclean", recoverOrders, edits(swap, halfSwapped, unclean), false, compacted()},
	{"checkpoints", recoverAll, edits(zeroed(logDir+"/"+checkpoint.HighWaterMark), zeroed(orders+"/"+checkpoint.EpochFile)), false, nil},
	{"recovery points and salvage", recoverAll + " --salvage", edits(zeroed(logDir+"/"+checkpoint.RecoveryPoint), flip(other, 0), noMarker), false, gone{{other, 40, 50}}},
	{"log start", recoverOrders, edits(written(logDir+"/"+checkpoint.LogStart, "0\n1\norders 0 900\n")), false, nil},
	{"topic id", recoverOrders + " --topic-id " + topicID, edits(zeroed(orders + "/" + checkpoint.TopicIDFile)), false, nil},
	{"truncate", "truncate " + orders + " --to 50", nil, true, gone{{orders, 50, 300}}},
	{"truncate --split-batch", "truncate " + orders + " --to 155 --split-batch" + elsewhere, edits(noMarker), true, gone{{orders, 155, 300}}},
	{"truncate to a segment's start", "truncate " + orders + " --to 200 --no-undo", edits(unclean), true, gone{{orders, 200, 300}}},
	{"trim", "trim " + orders + " --before 200" + elsewhere, edits(notTiered), true, gone{{orders, 0, 200}}},
	{"trim, full disk", "trim " + orders + " --before 200 --no-undo", edits(notTiered, full), true, gone{{orders, 0, 200}}},
	{"trim --no-undo", "trim " + orders + " --before 200 --no-undo", edits(unclean), true, gone{{orders, 0, 200}}},
}

// undoLine undoes the scenario; "" if it keeps nothing.
func (s scenario) undoLine() string {
	switch target := strings.Fields(s.line)[1]; {
	case strings.Contains(s.line, "--no-undo"):
		return ""
	case strings.Contains(s.line, elsewhere):
		return "undo " + target + elsewhere
	default:
		return "undo " + target
	}
}

// command is a subject: a command line that takes a disk from one state to another.
type command struct {
	line, undo    string
	lossy         bool
	twoRuns       bool      // an earlier run did a part of the work, and has an undo of its own
	disk, done    *memfs.FS // before and after an uninterrupted run
	result        result
	before, after tree
	starts        [2]start
	harmless      map[uint64]bool // Kafka's files that have passed crashed; most crashes differ only in logtool's own
}

func newCommand(t *testing.T, disk *memfs.FS, line, undo string, lossy bool) *command {
	c := &command{line: line, undo: undo, lossy: lossy, disk: disk, done: disk.Clone(), before: kafkaFiles(disk), harmless: map[uint64]bool{}}
	if c.result = logtool(c.done, line+asJSON, ""); c.result.code != 0 {
		t.Fatalf("%s: %v", line, c.result)
	}
	c.done = c.done.PowerCut(all)
	fixture.Must(t, owned(c.done))
	if c.after = kafkaFiles(c.done); c.after.equal(c.before) == nil {
		t.Fatalf("%s changes nothing", line)
	}
	c.starts = [2]start{startBroker(c.before), startBroker(c.after)}
	fixture.Must(t, c.starts[1].noWorse(c.starts[0], c.starts[1], lossy))
	return c
}

// commands is the scenario's command, and then its undo.
func (s scenario) commands(t *testing.T) []*command {
	c := newCommand(t, build(t, s.edits...), s.line, s.undoLine(), s.lossy)
	// Every interrupted run is held to c.after, so that must be right by itself.
	fixture.Must(t, s.gone.check(t, c.after))
	if c.undo == "" {
		return []*command{c}
	}
	undo := newCommand(t, c.done, c.undo, "", true)
	fixture.Must(t, undo.after.without(marker).equal(c.before.without(marker)))
	return []*command{c, undo}
}

func (c *command) run(disk *memfs.FS, _ *int64) error {
	if r := logtool(disk, c.line+asJSON, ""); r.code != 0 && (r.code != 1 || !strings.Contains(r.stdout, `"runs":[]`)) {
		return errors.New(r.String())
	}
	return nil
}

func (c *command) crashed(disk *memfs.FS, _ int64) error {
	files := kafkaFiles(disk)
	key := files.fingerprint()
	if c.harmless[key] {
		return nil
	}
	for _, state := range []tree{c.before, c.after} {
		for path := range state {
			now, exists := files[path]
			in := func(state tree) bool {
				then, existed := state[path]
				return exists == existed && bytes.Equal(now.Data, then.Data)
			}
			if strings.HasSuffix(path, layout.Log) && !in(c.before) && !in(c.after) {
				return fmt.Errorf("%s is neither as it was nor as it will be", path)
			}
		}
	}
	err := startBroker(files).noWorse(c.starts[0], c.starts[1], c.lossy)
	c.harmless[key] = err == nil
	return err
}

func (c *command) finished(disk *memfs.FS) error {
	if err := kafkaFiles(disk).equal(c.after); err != nil {
		return fmt.Errorf("unlike an uninterrupted run: %w", err)
	}
	for path := range disk.Tree() {
		if strings.HasSuffix(path, "/pending/journal") {
			return fmt.Errorf("%s is still there", path)
		}
	}
	if c.undo == "" {
		return nil
	}
	if r := logtool(disk, c.undo+asJSON, ""); r.code != 0 {
		return fmt.Errorf("undo: %v", r)
	}
	if c.twoRuns {
		logtool(disk, c.undo+asJSON, "")
	}
	if err := kafkaFiles(disk).without(marker).equal(c.before.without(marker)); err != nil {
		return fmt.Errorf("undo does not give back the original: %w", err)
	}
	return nil
}

func TestCrashCommands(t *testing.T) {
	var total counts
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			for _, c := range s.commands(t) {
				t.Run(strings.Fields(c.line)[0], func(t *testing.T) { crashEverywhere(t, &total, c, c.disk) })
			}
		})
	}
	t.Log(total)
}
