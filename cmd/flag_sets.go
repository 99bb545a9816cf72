package cmd

import "github.com/urfave/cli/v2"

// Every value is declared as a string and parsed here: the library's own
// integers would read an offset pasted from a file's name as octal.

func switchFlag(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, Aliases: aliases, DisableDefaultText: true}
}

func valueFlag(name, usage string, aliases ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, Aliases: aliases}
}

func pathFlag(name, usage string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, TakesFile: true}
}

func listFlag(name, usage string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, KeepSpace: true}
}

// withCommon adds the flags that every command has.
func withCommon(flags ...cli.Flag) []cli.Flag {
	return append(flags,
		switchFlag("json", "print JSON"),
		valueFlag("tz", "the `ZONE` of times, such as Local or Europe/Berlin (UTC)"),
		valueFlag("color", "`WHEN` to colour: auto, always or never"))
}

func allFlag() cli.Flag { return switchFlag("all", "list everything, not the first few of each kind") }

func maxBatchFlag() cli.Flag {
	return valueFlag("max-batch-bytes", "refuse to decode a batch past `SIZE` (256MiB)")
}

func metadataFlag() cli.Flag {
	return pathFlag("metadata", "the cluster's metadata log, if it is in another `DIR`")
}

func checkingFlags() []cli.Flag {
	return []cli.Flag{
		switchFlag("quick", "read in full only what a broker's next start would"),
		switchFlag("deep", "also decompress and parse every record"),
		valueFlag("jobs", "read on `N` threads (the cores, up to 8)", "j"),
		valueFlag("rate", "read at most `SIZE` a second"),
		metadataFlag(), maxBatchFlag(), allFlag(),
	}
}

func writingFlags() []cli.Flag {
	return []cli.Flag{
		switchFlag("dry-run", "print the plan and change nothing", "n"),
		listFlag("allow", "take the one `RISK` that a refusal names"),
		switchFlag("force", "take every risk that a refusal names, except stale-marker"),
		pathFlag("undo-dir", "keep what is removed in `DIR`"),
		switchFlag("no-undo", "keep nothing of what is removed"),
	}
}
