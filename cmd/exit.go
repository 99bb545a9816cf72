package cmd

import (
	"context"
	"errors"
	"io"
	"runtime"
	"syscall"

	"logtool/cmd/internal/screen"
)

// The exit codes.
const (
	exitOK      = 0
	exitBadNews = 1 // damage, no match, a difference, a repair that needs a decision
	exitFailed  = 2 // usage, bad input, an I/O error, a held lock
)

// errBadNews ends a command that ran, and has printed its unwelcome answer.
var errBadNews = errors.New("bad news")

// verdict is what a command returns: a failure outweighs bad news.
func verdict(good bool, err error) error {
	if err == nil && !good {
		return errBadNews
	}
	return err
}

// exitCode is the one place where exit codes are chosen.
func (e *env) exitCode(err error) int {
	if failed := e.stdout.err; failed != nil && !closedPipe(failed) && !errors.Is(err, failed) {
		err = errors.Join(err, failed)
	}
	code, said := exitOK, map[string]bool{}
	for _, err := range flatten(err) {
		text := err.Error()
		switch {
		case errors.Is(err, errBadNews):
			code = max(code, exitBadNews)
			continue
		case closedPipe(err):
			continue
		case errors.Is(err, context.Canceled):
			text = "interrupted before the end; nothing that was written is lost"
		}
		if code = exitFailed; !said[text] {
			said[text] = true
			e.say("logtool: " + screen.Escape(text))
		}
	}
	return code
}

func flatten(err error) (all []error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, inner := range joined.Unwrap() {
			all = append(all, flatten(inner)...)
		}
	} else if err != nil {
		all = []error{err}
	}
	return all
}

func closedPipe(err error) bool {
	const brokenPipe, noData = syscall.Errno(109), syscall.Errno(232) // on Windows
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe) ||
		runtime.GOOS == "windows" && (errors.Is(err, brokenPipe) || errors.Is(err, noData))
}

// output is standard output. It keeps its first failure, which no library can
// then swallow.
type output struct {
	w   io.Writer
	err error
}

func (o *output) Write(p []byte) (n int, err error) {
	if o.err == nil {
		n, o.err = o.w.Write(p)
	}
	return n, o.err
}
