//go:build linux

// Package server runs OpenSSH and SeaweedFS on 127.0.0.1, for tests and benchmarks.
// Their keys, settings and data lie in one directory, and their clients are given
// an environment that names nothing outside it.
package server

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

const patience = 2 * time.Minute

// Server is a running server.
type Server struct {
	Port int
	dir  string
	cmd  *exec.Cmd
}

// Address is a port on this machine.
func Address(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

// start returns once ready succeeds.
func (s *Server) start(ready func() error, program string, args ...string) error {
	log, err := os.Create(s.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	s.cmd = exec.Command(program, args...)
	s.cmd.Dir, s.cmd.Env, s.cmd.Stdout, s.cmd.Stderr = s.dir, []string{"HOME=" + s.dir, "TMPDIR=" + s.dir}, log, log
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := s.cmd.Start(); err != nil {
		return err
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		if err = ready(); err == nil {
			return nil
		} else if time.Now().After(deadline) {
			s.Stop()
			said, _ := os.ReadFile(s.path("log"))
			return fmt.Errorf("%s did not start: %w\n%s", program, err, said)
		}
	}
}

// Stop kills the server.
func (s *Server) Stop() { _ = errors.Join(s.cmd.Process.Kill(), s.cmd.Wait()) }

func run(c *exec.Cmd) error {
	if said, err := c.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w: %s", c.Args, err, said)
	}
	return nil
}
