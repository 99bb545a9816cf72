package release

import "slices"

// Command lines, each of which starts from the untouched state. --json is added
// unless the line names a format. After "<" come the files of standard input.
//
//	$P  the partition        $F  its first harmed log, or else its first log
//	$R  its replica          $L  a copy of $F, alone in a directory
var (
	everywhere = []string{
		"verify log", "verify log --quick", "verify log --deep", "verify $P --strict",
		"dump $P --batches", "dump $P --tail 20", "lookup-ts $P 2026-01-15T10:00:00Z", "stat $P", "diff $P $R",
		"recover log --dry-run", "recover log", "recover $P",
		"truncate $P --to 870 --split-batch --dry-run", "trim $P --before 200 --no-undo --dry-run",
		"append $P --format value --json --timestamp 2026-02-01 < lines",
	}
	streams = []string{
		"verify $F", "verify $L", "verify - < $F", "dump $P", "dump - --batches < $F", "stat $P --deep", "kafka-dump-log --files $F",
	}
	healing = slices.Concat(streams, []string{"recover log --heal"})
	copying = []string{
		"recover $P --from-replica $R", "recover $P --from-replica - < $R/*.log",
	}
	deciding = slices.Concat(healing, copying, []string{
		"recover log --salvage --dry-run", "recover log --salvage", "recover log --truncate",
	})
	forcing = []string{
		"recover $P --salvage --dry-run", "recover $P --salvage", "recover $P --salvage --force", "recover log --salvage",
		"recover $P --truncate", "truncate $P --to 4 --split-batch", "truncate $P --to 4 --split-batch --force",
	}
	transactions = []string{
		"dump $P --read-committed", "dump $P --producer-id 8", "stat log --deep", "recover $P --salvage",
		"recover $P --salvage --transaction 9=commit", "recover $P --salvage --transaction 9=abort --transaction 8=commit",
		"recover $P --salvage --transaction 9=open --transaction 8=open",
	}
	naming  = []string{"recover $P --topic-id AAAAAAAAAAAAAAAAAAAABA", "recover log --heal --salvage", "recover log --truncate"}
	options = []string{
		"recover log --quick", "recover log --salvage --no-undo", "recover $P --salvage --undo-dir spare", "recover $L --salvage",
		"recover $F --salvage", "recover log --from-replica replica", "recover $P --from-replica $R/00000000000000000197.log",
		"recover $P --from-replica $R --dry-run", "recover $P --heal --salvage --from-replica $R", "recover log --truncate --dry-run",
		"recover log --rebuild-indexes --index-interval-bytes 1000", "dump $P --include-damaged",
	}
	reading = []string{
		"verify log replica", "verify $P --metadata log/__cluster_metadata-0 --jobs 1", "verify $L --deep", "verify $P/" + epochs,
		"dump log", "dump $L", "dump - < $F", "dump $P --format raw", "dump $P --format value", "dump $P --from 190 --to 230",
		"dump $P --from-time 2026-01-15T10:00:00Z -n 3", "dump $P --key nobody", "dump $P --grep 7",
		"dump $P/*.index", "dump $P/*.timeindex", "dump $P/*.snapshot", "dump $P/" + epochs, "dump log/replication-offset-checkpoint",
		"lookup-ts log earliest", "lookup-ts log latest", "lookup-ts $P max", "lookup-ts $P 2026-01-15T10:00:00Z --scan", "lookup-ts $P 2100-01-01",
		"stat log", "stat $L", "diff log replica", "diff $R $P --compacted",
	}
	cutting = []string{
		"truncate $P --to 0", "truncate $P --to 197", "truncate $P --to 208", "truncate $P --to 208 --split-batch", "truncate $P --to 99999",
		"truncate $P --to-time 2026-01-15T10:00:00Z --split-batch --no-undo",
		"truncate $P --to 50 --split-batch --dry-run", "trim $P --keep 1 --no-undo --dry-run",
		"trim $P --before 400 --undo-dir spare", "trim $P --before-time 2026-01-15T10:00:00Z --no-undo", "trim $P --keep 1 --no-undo --force",
		"append copy-0 --format raw --keep-offsets --segment-bytes 30000 --json < $R/*.log",
	}
	misuse = []string{
		"verify absent", "verify", "verify log --quick --deep", "verify - < lines", "recover log --salvage --truncate", "trim $P --before 400",
		"undo log", "undo log --list", "undo log --discard", "append $P --format json --json < lines", "dump $P --max-batch-bytes 100",
	}
)
