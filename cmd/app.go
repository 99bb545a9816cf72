// Package cmd is logtool's command line. Each command parses its flags, makes a
// library call and prints the result.
package cmd

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/dumplog"
)

// A release sets these with the linker's -X.
var version, commit string

// Run runs logtool with the arguments after its name, and returns the exit code.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	signal.Ignore(syscall.SIGPIPE) // a closed pipe is then an error like any other
	e := &env{ctx: context.Background(), stdin: stdin, stdout: &output{w: stdout}, stderr: stderr}
	if len(args) == 2 && args[0] == "help" && args[1] == dumpLogName {
		args = []string{dumpLogName, "--help"}
	}
	if len(args) > 0 && args[0] == dumpLogName {
		return dumplog.Run(e.ctx, args[1:], stdout, stderr)
	}
	app := newApp(e)
	if len(args) == 0 {
		app.Writer = stderr
		return e.exitCode(errors.Join(app.Run([]string{app.Name, "--help"}), errors.New("name a command")))
	}
	args, err := reorder(app, args)
	if err == nil {
		err = app.Run(append([]string{app.Name}, args...))
	}
	return e.exitCode(err)
}

func newApp(e *env) *cli.App {
	jobs := []job{
		{"LOOK", "these change no log, and work beside a running broker", []*cli.Command{
			verifyCommand(e), statCommand(e), dumpCommand(e), lookupCommand(e), offsetsCommand(e), diffCommand(e), dumpLogCommand(),
		}},
		{"REPAIR", "stop the broker first", []*cli.Command{
			recoverCommand(e), undoCommand(e), truncateCommand(e), trimCommand(e), compactCommand(e), eraseCommand(e),
		}},
		{"RESCUE", "when a topic or the cluster is lost", []*cli.Command{rebuildMetadataCommand(e), adoptCommand(e), carveCommand(e)}},
		{"MOVE", "put records somewhere else", []*cli.Command{appendCommand(e), replayCommand(e)}},
		{"SET UP", "for your shell", []*cli.Command{completionCommand(e)}},
	}
	app := &cli.App{
		Name:    "logtool",
		Usage:   "inspect and repair Apache Kafka's segment files offline",
		Version: versionText(),
		Description: `Start with "logtool verify PATH": it says what is wrong and what to run.
PATH is a Kafka file, a partition directory or a broker's log directory.

Exit 0: done, and nothing is wrong. 1: damage, no match, a difference, or a
decision is needed. 2: the command could not do its job.`,
		CustomAppHelpTemplate:     appHelp(jobs),
		Writer:                    e.stdout,
		ErrWriter:                 e.stderr,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              passUsageError,
	}
	for _, j := range jobs {
		app.Commands = append(app.Commands, j.commands...)
	}
	for _, c := range app.Commands {
		c.HideHelpCommand, c.OnUsageError = true, passUsageError
	}
	return app
}

func passUsageError(_ *cli.Context, err error, _ bool) error { return err }

func versionText() string {
	v, c := version, commit
	if info, ok := debug.ReadBuildInfo(); ok && v == "" {
		v = info.Main.Version
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				c = setting.Value
			}
		}
	}
	if c == "" {
		c = "unknown"
	}
	return v + ", commit " + c
}

// interruptible lets the first SIGINT or SIGTERM end the work in good order, and
// a second end the process.
func (e *env) interruptible() (stop func()) {
	ctx, stop := signal.NotifyContext(e.ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	e.ctx = ctx
	return stop
}
