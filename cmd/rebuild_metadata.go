package cmd

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/pkg/recover"
)

func rebuildMetadataCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "rebuild-metadata", ArgsUsage: "DIR...", Usage: "give a stopped cluster its KRaft metadata log back",
		Description: `Give it every log directory of every controller and broker; format a new disk
first. It takes the best copy of the metadata log, mends it from the others and
gives it to each node. If none survives, it builds one from the partitions.
Strays are taken back, and all that is removed is kept for "logtool undo".

  logtool rebuild-metadata /mnt/n1 /mnt/n2 /mnt/n3 --dry-run
  logtool rebuild-metadata /mnt/n1 --gone 2,3
  logtool rebuild-metadata /mnt/n1 /mnt/n2 --voter 1=CONTROLLER://kafka-1:9093`,
		Flags: withCommon(slices.Concat([]cli.Flag{
			listFlag("gone", "the `IDS` of nodes that are lost for good"),
			pathFlag("from", "take the copy in the log directory `DIR`"),
			switchFlag("from-partitions", "build the log, whatever copy survives"),
			listFlag("voter", "build for a dynamic quorum with this `ID=LISTENER://HOST:PORT`"),
			listFlag("topic-id", "of topics with one name, build that with this `ID`"),
			switchFlag("quick", "build from the partitions' ends alone"),
			valueFlag("jobs", "read on `N` threads (the cores, up to 8)", "j"), allFlag(),
		}, writingFlags())...),
		Action: e.action(e.rebuildMetadata),
	}
}

var voterForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d+)=([\w.-]+)://\[?([\w.:%-]+?)\]?:(\d+)$`) })

func (e *env) rebuildMetadata(f *flags) error {
	paths := f.operands(1, -1)
	rebuild := recover.Rebuild{
		Writing: f.writing(), Quick: f.Bool("quick"), Jobs: int(min(f.positive("jobs", f.number("jobs")), 256)),
		From: f.path("from"), FromPartitions: f.Bool("from-partitions"), TopicIDs: f.StringSlice("topic-id"),
	}
	whole := func(flag, text string, bits int) uint64 {
		n, err := strconv.ParseUint(strings.TrimSpace(text), 10, bits)
		if err != nil {
			f.fail("--%s: %q is not a number from 0 to %d", flag, text, uint64(1)<<bits-1)
		}
		return n
	}
	for _, ids := range f.StringSlice("gone") {
		for id := range strings.SplitSeq(ids, ",") {
			rebuild.Gone = append(rebuild.Gone, int32(whole("gone", id, 31)))
		}
	}
	for _, voter := range f.StringSlice("voter") {
		if m := voterForm().FindStringSubmatch(voter); m == nil {
			f.fail("--voter: %q is not like 1=CONTROLLER://kafka-1:9093", voter)
		} else {
			rebuild.Voters = append(rebuild.Voters, recover.Voter{Node: int32(whole("voter", m[1], 31)), Listener: strings.ToUpper(m[2]), Host: m[3], Port: uint16(whole("voter", m[4], 16))})
		}
	}
	if f.err != nil {
		return f.err
	}
	defer e.interruptible()()
	result, err := recover.RebuildMetadata(e.ctx, paths, rebuild)
	if result == nil {
		return err
	}
	show(e, result, func(r report.Report) { r.Rebuilt(result, err == nil) })
	return verdict(result.OK, err)
}
