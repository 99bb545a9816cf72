// Package shell derives completion scripts and the man page from an app's own
// definitions. The scripts are static, so pressing Tab never runs a command.
package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"
)

type command struct {
	*cli.Command
	flags []flag
	words []string // the possible operands; nil if they are paths
}

type flag struct {
	long, short string // without dashes
	usage       string
	value       string   // its name in the help; "" for a switch
	words       []string // its possible values, if they are few
	path        bool
	repeats     bool
}

var (
	placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("`(.*?)`") })
	aside       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` \(.*?\)`) })
	wordList    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`: ((?:\w+, )*\w+) or (\w+)$`) }) // as in "to colour: auto, always or never"
	wordOperand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z]+(\|[a-z]+)+$`) })
)

func commandsOf(app *cli.App) (commands []command) {
	for _, c := range app.VisibleCommands() {
		if c.Name == "help" {
			continue
		}
		one := command{Command: c, flags: flagsOf(c.Flags)}
		if wordOperand().MatchString(c.ArgsUsage) {
			one.words = strings.Split(c.ArgsUsage, "|")
		}
		commands = append(commands, one)
	}
	return commands
}

// flagsOf always includes --help, which the library adds only to the running command.
func flagsOf(defined []cli.Flag) (flags []flag) {
	defined = slices.DeleteFunc(slices.Clone(defined), func(f cli.Flag) bool { return f.Names()[0] == "help" })
	for _, f := range append(defined, cli.HelpFlag) {
		flags = append(flags, describe(f))
	}
	return flags
}

func describe(defined cli.Flag) flag {
	names := defined.Names()
	f := flag{long: names[0]}
	if len(names) > 1 {
		f.short = names[1]
	}
	switch d := defined.(type) {
	case *cli.BoolFlag:
		f.usage = d.Usage
	case *cli.StringFlag:
		f.usage, f.value, f.path = d.Usage, "VALUE", d.TakesFile
	case *cli.StringSliceFlag:
		f.usage, f.value, f.repeats = d.Usage, "VALUE", true
	}
	if name := placeholder().FindStringSubmatch(f.usage); name != nil {
		f.value, f.usage = name[1], strings.ReplaceAll(f.usage, "`", "")
	}
	if list := wordList().FindStringSubmatch(aside().ReplaceAllString(f.usage, "")); list != nil && f.value != "" {
		f.words = append(strings.Split(list[1], ", "), list[2])
	}
	return f
}

// spellings gives the flag as it is typed.
func (f flag) spellings() []string {
	if f.short == "" {
		return []string{"--" + f.long}
	}
	return []string{"--" + f.long, "-" + f.short}
}

// quote makes one word for bash or zsh.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
