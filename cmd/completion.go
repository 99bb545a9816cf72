package cmd

import (
	"io"

	"github.com/urfave/cli/v2"
)

func completionCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "completion", ArgsUsage: "fish", Usage: "print a shell's completion script",
		Action: func(c *cli.Context) error {
			script, err := c.App.ToFishCompletion()
			if err == nil {
				_, err = io.WriteString(e.stdout, script)
			}
			return err
		},
	}
}
