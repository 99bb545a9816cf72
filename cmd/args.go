package cmd

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"
)

// reorder moves flags before operands. The library takes a flag that follows an
// operand for an operand, so "recover DIR --dry-run" would write.
func reorder(app *cli.App, args []string) ([]string, error) {
	at := 0
	for ; at < len(args) && strings.HasPrefix(args[at], "-"); at++ {
		if slices.Contains([]string{"--help", "-h", "--version", "-v"}, args[at]) {
			return args[at : at+1], nil
		} else if args[at] == "--color" || args[at] == "--tz" {
			at++
		}
	}
	if at >= len(args) {
		return nil, fmt.Errorf("name a command: %s. logtool --help says what each does", strings.Join(commandNames(app), ", "))
	}
	if args[at] == "help" {
		if len(args) == at+1 {
			return []string{"--help"}, nil
		}
		return reorder(app, []string{args[at+1], "--help"})
	}
	command := app.Command(args[at])
	if command == nil {
		return nil, fmt.Errorf("%q is not a command%s", args[at], cmp.Or(suggest(args[at], commandNames(app), ""), "; logtool --help lists them"))
	}
	flags, operands, err := split(command, slices.Concat(args[:at], args[at+1:]))
	if slices.Contains(flags, "--help") {
		return []string{command.Name, "--help"}, nil
	}
	return slices.Concat([]string{command.Name}, flags, []string{"--"}, operands), err
}

func commandNames(app *cli.App) (names []string) {
	for _, c := range app.VisibleCommands() {
		names = append(names, c.Name)
	}
	return names
}

// split gives flags under their long names, each with its value attached.
func split(command *cli.Command, args []string) (flags, operands []string, err error) {
	known, seen := map[string]cli.Flag{}, map[string]bool{}
	var names []string
	for _, f := range append(slices.Clone(command.Flags), cli.HelpFlag) {
		for _, name := range f.Names() {
			known[name] = f
		}
		names = append(names, f.Names()[0])
	}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return flags, append(operands, args[i+1:]...), nil
		}
		if len(arg) < 2 || arg[0] != '-' || arg[1] >= '0' && arg[1] <= '9' {
			operands = append(operands, arg)
			continue
		}
		name, value, attached := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
		f := known[name]
		if f == nil {
			hint := cmp.Or(suggest(name, names, "--"), "; logtool "+command.Name+" --help lists them")
			if _, err := os.Lstat(arg); err == nil {
				hint = "; for the file of that name, write ./" + arg
			}
			return flags, nil, fmt.Errorf("%s has no flag %s%s", command.Name, strings.SplitN(arg, "=", 2)[0], hint)
		}
		_, isSwitch := f.(*cli.BoolFlag)
		_, repeats := f.(*cli.StringSliceFlag)
		if name = "--" + f.Names()[0]; seen[name] && !repeats && !isSwitch {
			return flags, nil, fmt.Errorf("%s is given twice", name)
		}
		if seen[name] = true; !attached && !isSwitch {
			if i++; i == len(args) || isFlagOf(args[i], known) {
				return flags, nil, fmt.Errorf("%s needs a value", name)
			}
			value, attached = args[i], true
		}
		if attached {
			name += "=" + value
		}
		flags = append(flags, name)
	}
	return flags, operands, nil
}

// isFlagOf keeps "--undo-dir --dry-run" from writing.
func isFlagOf(arg string, known map[string]cli.Flag) bool {
	return strings.HasPrefix(arg, "-") && known[strings.TrimPrefix(arg[1:], "-")] != nil
}

func suggest(typed string, names []string, prefix string) string {
	best, score := "", 0.75
	for _, name := range names {
		if s := smetrics.JaroWinkler(typed, name, 0.7, 4); s > score {
			best, score = name, s
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + prefix + best + "?"
}
