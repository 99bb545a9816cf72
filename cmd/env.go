package cmd

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/cmd/internal/screen"
)

// env is a command's surroundings.
type env struct {
	ctx    context.Context
	stdin  io.Reader
	stdout *output
	stderr io.Writer

	json, color, all bool
	zone             *time.Location
	bar              *progressBar
}

// action reads the flags that every command has, and then runs one.
func (e *env) action(run func(*flags) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		var err error
		if e.zone, err = time.LoadLocation(c.String("tz")); err != nil {
			return fmt.Errorf("--tz: %q is not a zone such as UTC, Local or Europe/Berlin", c.String("tz"))
		}
		switch when := c.String("color"); when {
		case "", "auto":
			e.color = screen.TerminalWidth(e.stdout.w) > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		case "always", "never":
			e.color = when == "always"
		default:
			return fmt.Errorf("--color: %q is not auto, always or never", when)
		}
		e.json, e.all = c.Bool("json"), c.Bool("all")
		defer e.endProgress()
		return run(&flags{Context: c, env: e})
	}
}

// show prints a result as JSON, or as text lays it out. A failure to write is
// kept by e.stdout.
func show[T any](e *env, result T, text func(report.Report)) {
	e.endProgress()
	if e.json {
		writeJSON(e.stdout, result)
		return
	}
	s := &screen.Screen{Width: screen.TerminalWidth(e.stdout.w), Color: e.color, Zone: e.zone}
	text(report.Report{Screen: s, All: e.all})
	_, _ = s.WriteTo(e.stdout)
}

func (e *env) say(line string) {
	_, _ = fmt.Fprintln(e.stderr, line) // there is nowhere left to report a failure
}

func (e *env) warn(err error) { e.say("logtool: warning: " + screen.Escape(err.Error())) }

// warnOf gives the first few of many warnings.
func (e *env) warnOf(warnings []error) {
	const shown = 10
	for i, warning := range warnings {
		if i == shown && !e.all && !e.json {
			e.warn(fmt.Errorf("and %d more (--all lists them)", len(warnings)-shown))
			return
		}
		e.warn(warning)
	}
}
