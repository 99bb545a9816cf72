//go:build linux

package server

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"logtool/scripts/internal/port"
)

// SSH is an OpenSSH server that lets the current user in.
type SSH struct{ Server }

// StartSSH starts one. Its clients know it as "broker", and as "stranger" with a key that it refuses.
func StartSSH(dir string) (*SSH, error) {
	ports, err := port.Reserve(1)
	if err != nil {
		return nil, err
	}
	s := &SSH{Server{Port: ports[0], dir: dir}}
	for _, key := range []string{"host", "broker", "stranger"} {
		err = errors.Join(err, run(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", s.path(key))))
	}
	if os.Getuid() == 0 {
		err = errors.Join(err, os.MkdirAll("/run/sshd", 0o755)) // where it drops root's rights
	}
	hostKey, keyErr := os.ReadFile(s.path("host.pub"))
	ssh, sshErr := exec.LookPath("ssh")
	err = errors.Join(err, keyErr, sshErr)
	for name, text := range map[string]string{
		"known_hosts": "server " + string(hostKey),
		"ssh":         fmt.Sprintf("#!/bin/sh\nexec %s -F '%s' \"$@\"\n", ssh, s.path("ssh_config")),
		"sshd_config": fmt.Sprintf(`ListenAddress %s
HostKey %[2]s/host
AuthorizedKeysFile %[2]s/broker.pub
AuthenticationMethods publickey
StrictModes no
PidFile none
PermitUserRC no
DisableForwarding yes
Subsystem sftp internal-sftp
`, Address(s.Port), dir),
		"ssh_config": fmt.Sprintf(`HostName 127.0.0.1
Port %d
Host broker
  IdentityFile %[2]s/broker
Host stranger
  IdentityFile %[2]s/stranger
Host *
IdentitiesOnly yes
IdentityAgent none
HostKeyAlias server
UserKnownHostsFile %[2]s/known_hosts
GlobalKnownHostsFile none
BatchMode yes
`, s.Port, dir),
	} {
		err = errors.Join(err, os.WriteFile(s.path(name), []byte(text), 0o700))
	}
	if err != nil {
		return nil, err
	}
	ready := func() error { return run(exec.Command(s.path("ssh"), "broker", "true")) }
	return s, s.start(ready, "/usr/sbin/sshd", "-D", "-e", "-f", s.path("sshd_config"))
}

// Env has ssh read this server's settings and no others.
func (s *SSH) Env() []string { return []string{"PATH=" + s.dir} }

// SCP copies a file from the server.
func (s *SSH) SCP(from, to string) *exec.Cmd {
	return exec.Command("scp", "-q", "-F", s.path("ssh_config"), "broker:"+from, to)
}
