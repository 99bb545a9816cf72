package cmd

import (
	"io"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/shell"
)

func completionCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "completion", ArgsUsage: "bash|zsh|fish", Usage: "print a shell's completion script, or the man page",
		Description: `The Debian package installs all of these. Elsewhere:

  source <(logtool completion bash)    # in ~/.bashrc
  source <(logtool completion zsh)     # in ~/.zshrc, after compinit
  logtool completion fish > ~/.config/fish/completions/logtool.fish
  logtool completion --man > logtool.1`,
		Flags:  []cli.Flag{switchFlag("man", "print the man page instead")},
		Action: e.action(e.completion),
	}
}

func (e *env) completion(f *flags) error {
	generate := shell.Man
	if f.Bool("man") {
		f.operands(0, 0)
	} else {
		switch name := f.operands(1, 1)[0]; name {
		case "bash":
			generate = shell.Bash
		case "zsh":
			generate = shell.Zsh
		case "fish":
			generate = shell.Fish
		default:
			f.fail("%q is not bash, zsh or fish", name)
		}
	}
	if f.err != nil {
		return f.err
	}
	_, err := io.WriteString(e.stdout, generate(f.App))
	return err
}
