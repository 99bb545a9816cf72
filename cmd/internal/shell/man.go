package shell

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

const manHead = `.TH %[1]s 1 "" "%[2]s %[3]s" "User Commands"
.nh
.ad l
.SH NAME
%[2]s \- %[4]s
.SH SYNOPSIS
.B %[2]s
\fICOMMAND\fR [\fIFLAG\fR...] \fIOPERAND\fR...
.SH DESCRIPTION
%[5]s.SH COMMANDS
`

const manTail = `.SH ENVIRONMENT
.TP
.B NO_COLOR
If it is not empty, only \fB\-\-color always\fR gives colour.
.SH SEE ALSO
The manual, which the Debian package installs in \fI/usr/share/doc/kafka\-%s/docs\fR.
`

// Man gives the man page, in roff.
func Man(app *cli.App) string {
	version, _, _ := strings.Cut(app.Version, ",")
	text := fmt.Appendf(nil, manHead, strings.ToUpper(app.Name), app.Name, roff(version), roff(app.Usage), manProse(app.Description))
	for _, c := range commandsOf(app) {
		summary := strings.ToUpper(c.Usage[:1]) + c.Usage[1:] + ".\n"
		text = fmt.Appendf(text, ".SS \"%s %s %s\"\n%s", app.Name, roff(c.Name), roff(c.ArgsUsage), manProse(summary+c.Description))
		for _, f := range c.flags {
			if f.usage != "" && f.long != "help" {
				text = fmt.Appendf(text, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(strings.Join(f.spellings(), ", ")), roff(f.value), roff(f.usage))
			}
		}
	}
	return string(fmt.Appendf(text, manTail, app.Name))
}

// manProse fills paragraphs, and leaves indented ones, the examples, as they are.
func manProse(description string) (text []byte) {
	for paragraph := range strings.SplitSeq(description, "\n\n") {
		format := ".PP\n%s\n"
		if strings.HasPrefix(paragraph, " ") {
			format = ".PP\n.EX\n%s\n.EE\n"
		}
		text = fmt.Appendf(text, format, roff(paragraph))
	}
	return text
}

// roff escapes text so that a command copied from the page still runs.
func roff(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "~", `\(ti`, "\n.", "\n\\&.").Replace(text)
}
