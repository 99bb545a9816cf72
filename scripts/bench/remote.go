//go:build linux

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"logtool/scripts/internal/server"
)

// remote times a full read from servers on this machine, beside their usual clients.
func (b *bench) remote() error {
	m, err := b.partition("large-0", large)
	hostDir, storeDir := filepath.Join(b.work, "ssh"), filepath.Join(b.work, "s3")
	if err = errors.Join(err, os.Mkdir(hostDir, 0o700), os.Mkdir(storeDir, 0o700)); err != nil {
		return err
	}
	host, err := server.StartSSH(hostDir)
	if err != nil {
		return err
	}
	defer host.Stop()
	if err := b.besideClient("SFTP", m, "ssh://broker"+m.dir, host.Env(), "`scp`", func() *exec.Cmd { return host.SCP(m.log, os.DevNull) }); err != nil {
		return err
	}
	store, err := server.StartS3(storeDir, "bench")
	if err != nil {
		return err
	}
	defer store.Stop()
	if err := store.Upload(m.dir, "bench/large-0"); err != nil {
		return err
	}
	cat := func() *exec.Cmd { return store.Rclone("cat", ":s3:bench/large-0/"+filepath.Base(m.log)) }
	return b.besideClient("S3", m, "s3://bench/large-0", store.Env(store.Port), "`rclone cat`", cat)
}

func (b *bench) besideClient(protocol string, m made, url string, env []string, beside string, theirs func() *exec.Cmd) error {
	verify := b.logtool("verify", "--json", url)
	ours := job{command: func() *exec.Cmd {
		c := verify.command()
		c.Env = env
		return c
	}}
	if err := ours.prints(m.sound()...); err != nil {
		return err
	}
	return compare("`verify`, 1 GiB over "+protocol, ours, beside, job{command: theirs})
}
