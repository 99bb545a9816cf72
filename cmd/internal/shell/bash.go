package shell

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

const bashHead = `# bash completion for %[1]s

_%[1]s() {
	local cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD-1]}
	local flags= words= paths=
	# Bash splits --flag=value into three words.
	if [[ $cur == = ]]; then
		cur=
	elif [[ $prev == = ]]; then
		prev=${COMP_WORDS[COMP_CWORD-2]}
	fi
	local command=${COMP_WORDS[1]}
	((COMP_CWORD > 1)) || command=
	case $command in
`

const bashTail = `	esac
	if [[ $cur == -* ]]; then
		words=$flags paths=
	fi
	COMPREPLY=($(compgen -W "$words" -- "$cur"))
	# With no reply, -o default completes paths. Bash 3 cannot switch that off.
	[[ $paths ]] || compopt +o default 2>/dev/null
	return 0
}

complete -o default -F _%[1]s %[1]s
`

// Bash gives a script that works with or without the bash-completion package.
func Bash(app *cli.App) string {
	text := fmt.Appendf(nil, bashHead, app.Name)
	var names []string
	for _, c := range commandsOf(app) {
		names = append(names, c.Name)
		text = fmt.Appendf(text, "\t%s)\n\t\tflags=%s\n\t\tcase $prev in\n", c.Name, bashFlags(c.flags))
		for _, f := range c.flags {
			if f.value != "" {
				text = fmt.Appendf(text, "\t\t%s) %s ;;\n", strings.Join(f.spellings(), " | "), bashOffer(f.words, f.path))
			}
		}
		text = fmt.Appendf(text, "\t\t*) %s ;;\n\t\tesac\n\t\t;;\n", bashOffer(c.words, c.words == nil))
	}
	text = fmt.Appendf(text, "\t'' | help) flags=%s %s ;;\n", bashFlags(flagsOf(app.Flags)), bashOffer(names, false))
	return string(fmt.Appendf(text, bashTail, app.Name))
}

func bashFlags(flags []flag) string {
	var names []string
	for _, f := range flags {
		names = append(names, "--"+f.long)
	}
	return quote(strings.Join(names, " "))
}

func bashOffer(words []string, paths bool) string {
	if paths {
		return "paths=1"
	}
	return "words=" + quote(strings.Join(words, " "))
}
