package cmd

import (
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/screen"
)

// usageWidth is what 80 columns leave beside the longest flag.
const usageWidth = 46

var placeholder = regexp.MustCompile("`(.*?)`")

func init() { cli.FlagStringer = describeFlag }

// describeFlag is a flag's entry in the help, with a tab between its columns.
func describeFlag(f cli.Flag) string {
	usage, names := f.(cli.DocGenerationFlag).GetUsage(), "--"+f.Names()[0]
	for _, alias := range f.Names()[1:] {
		names += ", -" + alias
	}
	if match := placeholder.FindStringSubmatch(usage); match != nil {
		names += " " + match[1]
	}
	if _, repeats := f.(*cli.StringSliceFlag); repeats {
		usage += " (repeatable)"
	}
	text := screen.Screen{Width: usageWidth}
	text.Text("", strings.ReplaceAll(usage, "`", ""))
	return names + "\t" + strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", "\n\t")
}
