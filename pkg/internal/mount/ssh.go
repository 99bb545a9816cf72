package mount

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"

	"logtool/pkg/internal/source"
)

// sshOptions are those of OpenSSH's own sftp, and one that notices a dead peer.
var sshOptions = []string{
	"-oForwardX11=no", "-oForwardAgent=no", "-oClearAllForwardings=yes", "-oPermitLocalCommand=no",
	"-oRemoteCommand=none", "-oRequestTTY=no", "-oServerAliveInterval=30",
}

// sshHost speaks SFTP through the user's ssh, which ends when this process does.
type sshHost struct {
	client *sftp.Client
	// hangUp ends ssh, and gives its last words.
	hangUp func() string
}

func dialSSH(authority string) (protocol, error) {
	ssh := exec.Command("ssh", slices.Concat(sshOptions, sshDestination(authority))...)
	var said lastWords
	ssh.Stderr, ssh.WaitDelay = &said, time.Second // a master that it starts may keep the pipe
	in, err := ssh.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := ssh.StdoutPipe()
	if err == nil {
		err = ssh.Start()
	}
	if err != nil {
		return nil, err
	}
	widen(out)
	h := &sshHost{hangUp: sync.OnceValue(func() string {
		_ = in.Close() // all three only end what has failed already
		defer time.AfterFunc(time.Second, func() { _ = ssh.Process.Kill() }).Stop()
		_ = ssh.Wait()
		return strings.Join(strings.Fields(string(said)), " ")
	})}
	if h.client, err = sftp.NewClientPipe(bufio.NewReader(out), in); err != nil {
		return nil, fmt.Errorf("cannot start SFTP over ssh: %s", cmp.Or(h.hangUp(), err.Error()))
	}
	if _, modern := h.client.HasExtension("limits@openssh.com"); modern { // such a server sends up to 255 KiB at once
		err = sftp.MaxPacketUnchecked(128 << 10)(h.client)
	}
	return h, err
}

func sshDestination(authority string) (args []string) {
	if colon := strings.LastIndexByte(authority, ':'); colon > strings.LastIndexByte(authority, ']') {
		authority, args = authority[:colon], []string{"-p", authority[colon+1:]}
	}
	return append(args, "-s", "--", strings.NewReplacer("[", "", "]", "").Replace(authority), "sftp")
}

type lastWords []byte

func (w *lastWords) Write(p []byte) (int, error) {
	const kept = 1 << 10
	*w = append(*w, p...)
	*w = (*w)[max(len(*w)-kept, 0):]
	return len(p), nil
}

// judge tells the server's answer about one file from the loss of the server.
func (h *sshHost) judge(err error) error {
	for _, known := range []error{nil, fs.ErrNotExist, fs.ErrPermission} {
		if errors.Is(err, known) {
			return known
		}
	}
	if errors.As(err, new(*sftp.StatusError)) {
		return err
	}
	return lost{"the connection was lost: " + cmp.Or(h.hangUp(), err.Error())}
}

func objectOf(fi fs.FileInfo) object {
	info := source.Info{Attr: source.Attr{Mode: fi.Mode(), ModTime: fi.ModTime()}, Size: max(fi.Size(), 0)}
	if stat, is := fi.Sys().(*sftp.FileStat); is {
		info.UID, info.GID = int(stat.UID), int(stat.GID)
	}
	return object{Info: info}
}

func (h *sshHost) stat(name string, follow bool) (object, error) {
	stat := h.client.Lstat
	if follow {
		stat = h.client.Stat
	}
	fi, err := stat(name)
	if err != nil {
		return object{}, h.judge(err)
	}
	return objectOf(fi), nil
}

func (h *sshHost) list(name string) (map[string]object, error) {
	infos, err := h.client.ReadDir(name)
	if err != nil {
		return nil, h.judge(err)
	}
	listing := map[string]object{}
	for _, fi := range infos {
		if plainName(fi.Name()) {
			listing[fi.Name()] = objectOf(fi)
		}
	}
	return listing, nil
}

func (h *sshHost) real(name string) string {
	real, _ := h.client.RealPath(name) // what does not exist has only its own spelling
	return cmp.Or(real, name)
}

func (h *sshHost) open(name string, _ object) (fetcher, source.Info, error) {
	f, err := h.client.Open(name)
	if err != nil {
		return nil, source.Info{}, h.judge(err)
	}
	fi, err := f.Stat()
	if err != nil {
		return nil, source.Info{}, h.judge(cmp.Or(err, f.Close()))
	}
	return sshFile{f, h}, objectOf(fi).Info, nil
}

type sshFile struct {
	*sftp.File
	host *sshHost
}

func (f sshFile) fetch(parts [][]byte, position int64) error {
	for _, p := range parts {
		switch n, err := f.ReadAt(p, position); {
		case n == len(p):
			position += int64(n)
		case errors.Is(err, os.ErrClosed): // nobody waits for it any more
			return err
		case errors.Is(err, io.EOF):
			return errChanged
		default:
			return f.host.judge(err)
		}
	}
	return nil
}
