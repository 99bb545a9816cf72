package shell

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// A command's name may also be an operand or a value, so only its place counts.
const fishHead = `# fish completion for %[1]s

function __%[1]s_command_is
	set -l words (commandline -opc)
	contains -- "$words[2]" $argv
end

`

// Fish gives a script for fish's completions directory.
func Fish(app *cli.App) string {
	text := fmt.Appendf(nil, fishHead, app.Name)
	add := func(after, rule string) {
		text = fmt.Appendf(text, "complete -c %[1]s -n \"__%[1]s_command_is %s\" %s\n", app.Name, after, rule)
	}
	for _, f := range flagsOf(app.Flags) {
		add("''", fishFlag(f))
	}
	for _, c := range commandsOf(app) {
		add("'' help", "-f -a "+c.Name+" -d "+fishQuote(c.Usage))
		if c.words != nil {
			add(c.Name, "-f -a "+fishQuote(strings.Join(c.words, " ")))
		}
		for _, f := range c.flags {
			add(c.Name, fishFlag(f))
		}
	}
	return string(text)
}

func fishFlag(f flag) string {
	rule := "-l " + f.long
	if f.short != "" {
		rule += " -s " + f.short
	}
	switch {
	case f.path:
		rule += " -r -F"
	case f.value != "":
		rule += " -x -a " + fishQuote(strings.Join(f.words, " "))
	}
	return rule + " -d " + fishQuote(f.usage)
}

func fishQuote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'"
}
