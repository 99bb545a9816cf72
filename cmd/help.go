package cmd

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/screen"
)

// usageWidth is what 80 columns leave beside the longest flag.
const usageWidth = 46

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("`(.*?)`") })

func init() { cli.FlagStringer = describeFlag }

// job is a group of commands in "logtool --help".
type job struct {
	name, note string
	commands   []*cli.Command
}

// appHelp is the template of "logtool --help". The library's own would sort the
// jobs by name.
func appHelp(jobs []job) string {
	text := []byte("{{.Name}} - {{.Usage}}\n\n{{.Description}}\n")
	for _, j := range jobs {
		text = fmt.Appendf(text, "\n%s: %s\n", j.name, j.note)
		for _, c := range j.commands {
			text = fmt.Appendf(text, "   %-16s  %s\n", c.Name, c.Usage)
		}
	}
	return string(text) + `
Flags and examples: logtool COMMAND --help. The version: logtool --version.
`
}

// describeFlag is a flag's entry in the help, with a tab between its columns.
func describeFlag(f cli.Flag) string {
	usage, names := f.(cli.DocGenerationFlag).GetUsage(), "--"+f.Names()[0]
	for _, alias := range f.Names()[1:] {
		names += ", -" + alias
	}
	if match := placeholder().FindStringSubmatch(usage); match != nil {
		names += " " + match[1]
	}
	if _, repeats := f.(*cli.StringSliceFlag); repeats {
		usage += " (repeatable)"
	}
	text := screen.Screen{Width: usageWidth}
	text.Text("", strings.ReplaceAll(usage, "`", ""))
	return names + "\t" + strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", "\n\t")
}
