package shell

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

const zshBody = `#compdef %[1]s

_%[1]s() {
	local -a subcommands=(%[2]s
	)
	if ((CURRENT == 2)) && [[ $PREFIX == -* ]]; then
		_arguments%[3]s
		return
	elif ((CURRENT == 2)) || [[ $words[2] == help ]]; then
		_describe command subcommands
		return
	fi
	shift words
	((CURRENT--))
	case $words[1] in
%[4]s	esac
}

if [[ $funcstack[1] == _%[1]s ]]; then
	_%[1]s "$@"
else
	compdef _%[1]s %[1]s
fi
`

// Zsh gives a script that may be sourced, or put on $fpath.
func Zsh(app *cli.App) string {
	var list, cases []byte
	for _, c := range commandsOf(app) {
		operands := "*:path:_files"
		if c.words != nil {
			operands = "1:word:" + zshAction(c.words, false)
		}
		list = fmt.Appendf(list, "\n\t\t%s", quote(c.Name+":"+c.Usage))
		cases = fmt.Appendf(cases, "\t%s)\n\t\t_arguments -S%s \\\n\t\t\t%s\n\t\t;;\n", c.Name, zshFlags(c.flags), quote(operands))
	}
	return fmt.Sprintf(zshBody, app.Name, list, zshFlags(flagsOf(app.Flags)), cases)
}

// zshFlags gives the specifications that _arguments takes, one a line.
func zshFlags(flags []flag) (text []byte) {
	escape := strings.NewReplacer("[", `\[`, "]", `\]`, ":", `\:`).Replace
	for _, f := range flags {
		for _, spec := range f.spellings() {
			if f.repeats {
				spec = "*" + spec
			} else if f.short != "" {
				spec = "(" + strings.Join(f.spellings(), " ") + ")" + spec
			}
			if f.value != "" {
				spec += "=[" + escape(f.usage) + "]:" + escape(f.value) + ":" + zshAction(f.words, f.path)
			} else if f.usage != "" {
				spec += "[" + escape(f.usage) + "]"
			}
			text = fmt.Appendf(text, " \\\n\t\t\t%s", quote(spec))
		}
	}
	return text
}

func zshAction(words []string, paths bool) string {
	switch {
	case paths:
		return "_files"
	case words != nil:
		return "(" + strings.Join(words, " ") + ")"
	}
	return " " // only name the value
}
