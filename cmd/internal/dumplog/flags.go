package dumplog

import (
	"fmt"
	"slices"
	"strings"
)

type flag struct {
	name     string
	argument string // its name in the help; in brackets if it may be left out
	usage    string
}

var flags = []flag{
	{"files", "FILE,...", "the files to dump (required)"},
	{"deep-iteration", "", "print a line for each record, not only for each batch"},
	{"print-data-log", "", "print keys and values too; any decoder flag implies it"},
	{"skip-record-metadata", "", "leave out each record's offset, timestamp and sizes"},
	{"max-bytes", "N", "read only the batches in the first N bytes of each log"},
	{"verify-index-only", "", "hold an index against its log without printing entries"},
	{"index-sanity-check", "", "only check an index as a starting broker does"},
	{"max-message-size", "N", "the largest batch that an index may point to (5242880)"},
	{"offsets-decoder", "", "decode __consumer_offsets"},
	{"transaction-log-decoder", "", "decode __transaction_state"},
	{"cluster-metadata-decoder", "", "decode __cluster_metadata and its snapshots"},
	{"remote-log-metadata-decoder", "", "decode __remote_log_metadata"},
	{"share-group-state-decoder", "", "decode __share_group_state"},
	{"key-decoder-class", "[CLASS]", "print keys with one of the classes below"},
	{"value-decoder-class", "[CLASS]", "print values with one of the classes below"},
	{"version", "", "print the Kafka version whose output this is"},
	{"help", "", "print this help"},
}

// Flags returns the command's long flag names, without their dashes.
func Flags() []string {
	names := make([]string, len(flags))
	for i, f := range flags {
		names[i] = f.name
	}
	return names
}

// given has the arguments of each flag that was given.
type given map[string][]string

func (g given) has(name string) bool {
	_, ok := g[name]
	return ok
}

// parse follows JOpt Simple, Kafka's option parser, where the standard one
// differs: operands may come anywhere, an argument may be optional, and a
// switch ignores "=false".
func parse(args []string) (g given, operands []string, err error) {
	g = given{}
	for len(args) > 0 {
		arg := args[0]
		if args = args[1:]; arg == "--" {
			break
		}
		if !isFlag(arg) {
			operands = append(operands, arg)
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
		if arg == "-h" {
			name = "help"
		}
		i := slices.IndexFunc(flags, func(f flag) bool { return f.name == name })
		if i < 0 {
			return nil, nil, fmt.Errorf("%s is not a flag", arg)
		}
		optional := strings.HasPrefix(flags[i].argument, "[")
		values := g[name]
		switch {
		case flags[i].argument == "":
		case hasValue:
			values = append(values, value)
		case len(args) > 0 && (!optional || !isFlag(args[0])):
			values, args = append(values, args[0]), args[1:]
		case !optional:
			return nil, nil, fmt.Errorf("--%s needs an argument", name)
		}
		if g[name] = values; len(values) > 1 {
			return nil, nil, fmt.Errorf("--%s is given more than once", name)
		}
	}
	return g, append(operands, args...), nil
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }
