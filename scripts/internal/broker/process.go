package broker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"
)

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = 2 * time.Minute
	pollInterval = 50 * time.Millisecond
)

// fatalError matches once the cause, on the next line, has been printed too.
var fatalError = regexp.MustCompile(`Fatal error during.*\n.*\n`)

// process is a JVM whose output goes to a file.
type process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
	exitErr error // set before exited is closed
}

// launch starts a JVM and returns once it has printed ready. The context bounds
// that wait, not the life of the process.
func launch(ctx context.Context, args []string, logPath, ready string) (*process, error) {
	output, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "java", args...)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = dieWithParent()
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, output.Close())
	}
	p := &process{cmd: cmd, logPath: logPath, exited: make(chan struct{})}
	go func() {
		p.exitErr = errors.Join(cmd.Wait(), output.Close())
		close(p.exited)
	}()
	if err := p.await(ctx, ready); err != nil {
		return nil, p.explain(errors.Join(err, p.kill()))
	}
	return p, nil
}

func (p *process) await(ctx context.Context, ready string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		log, err := p.log()
		switch {
		case err != nil:
			return err
		case strings.Contains(log, ready):
			return nil
		case fatalError.MatchString(log):
			// Do not wait out the shutdown that follows.
			return errors.New("fatal error")
		}
		select {
		case <-p.exited:
			return errors.Join(errors.New("exited before it was ready"), p.exitErr)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func (p *process) running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// stop asks for an orderly exit, and kills the process if none comes.
func (p *process) stop(ctx context.Context) error {
	if !p.running() {
		return p.explain(errors.Join(errors.New("had already exited"), p.exitErr))
	}
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return errors.Join(err, p.kill())
	}
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	select {
	case <-p.exited:
		return nil
	case <-ctx.Done():
		return p.explain(errors.Join(ctx.Err(), p.kill()))
	}
}

func (p *process) kill() error {
	if !p.running() {
		return nil
	}
	if err := p.cmd.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-p.exited
	return nil
}

func (p *process) log() (string, error) {
	data, err := os.ReadFile(p.logPath)
	return string(data), err
}

// explain adds to err the part of the log that is likely to say why: from the
// first error on, or else the end.
func (p *process) explain(err error) error {
	const limit = 8 << 10
	log, readErr := p.log()
	if readErr != nil {
		return errors.Join(err, readErr)
	}
	start := max(0, len(log)-limit)
	if first := strings.Index(log, "] ERROR "); first >= 0 {
		start = first
	}
	start = strings.LastIndexByte(log[:start], '\n') + 1
	return fmt.Errorf("%w; its log:\n%s", err, log[start:min(len(log), start+2*limit)])
}
