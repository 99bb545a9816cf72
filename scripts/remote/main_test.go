//go:build interop && linux

package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
	"logtool/scripts/internal/server"
)

const (
	firstTime = 1_767_225_600_000
	// big-0 has few long segments, and many-0 more files than a page of a listing.
	bigSegments, bigBatches, batchBytes = 4, 4096, 8 << 10
	manySegments                        = 350
	torn                                = "torn +é%/orders-0"
)

var (
	binary string
	data   string // which both servers hold
	sshd   *server.SSH
	store  *server.S3
)

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) (err error) {
	work, err := os.MkdirTemp("", "logtool-remote-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()
	binary, data = filepath.Join(work, "logtool"), filepath.Join(work, "data")
	setUp := exec.Command("sh", "-ec", `CGO_ENABLED=0 go build -buildvcs=false -o "$1/logtool" logtool
		mkdir -p "$1/ssh" "$1/s3" "$1/data/$2"
		cp -R ../../testdata/clean "$1/data"
		cd "$1/data"
		cp clean/orders-0/* "$2"
		truncate -s -9 "$2/00000000000000000000.log"
		tar -cf clean.tar clean
		tar -czf clean.tar.gz clean`, "sh", work, torn)
	if said, err := setUp.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, said)
	}
	if err := errors.Join(writePartition("big/big-0", bigSegments, bigBatches), writePartition("many/many-0", manySegments, 1)); err != nil {
		return err
	}
	if sshd, err = server.StartSSH(filepath.Join(work, "ssh")); err != nil {
		return err
	}
	defer sshd.Stop()
	if store, err = server.StartS3(filepath.Join(work, "s3"), "backups"); err != nil {
		return err
	}
	defer store.Stop()
	if err := store.Upload(data, "backups/kafka"); err != nil {
		return err
	}
	m.Run()
	return nil
}

// writePartition makes a partition in a log directory of its own, as after a clean stop.
func writePartition(name string, segments, batches int) error {
	dir, offset := filepath.Join(data, name), int64(0)
	err := os.MkdirAll(dir, 0o755)
	for range segments {
		s, createErr := segment.Create(dir, offset)
		if createErr != nil {
			return createErr
		}
		for range batches {
			encoded, encodeErr := new(batch.New(offset, batch.None, batch.Record{Offset: offset, Timestamp: firstTime + offset, Value: make([]byte, batchBytes)})).Encode(nil)
			_, appendErr := s.AppendRaw(encoded, 4096)
			offset, err = offset+1, errors.Join(err, encodeErr, appendErr)
		}
		err = errors.Join(err, s.Close())
	}
	end := fmt.Sprintf("0\n1\n%s %d\n", strings.Replace(filepath.Base(name), "-", " ", 1), offset)
	for file, text := range map[string]string{"leader-epoch-checkpoint": "0\n1\n0 0\n", "../.kafka_cleanshutdown": "", "../recovery-point-offset-checkpoint": end} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o644))
	}
	return err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// place is the data on one server, behind a relay that counts and cuts.
type place struct {
	root string
	env  []string

	sent  atomic.Int64 // by the server
	cutAt atomic.Int64 // if not 0, connections break once so much is sent
	heals atomic.Bool  // only one does
}

func overSSH(t *testing.T) *place {
	p := new(place)
	port := p.relay(t, sshd.Port)
	p.root, p.env = fmt.Sprintf("ssh://broker:%d%s", port, data), sshd.Env()
	return p
}

func overS3(t *testing.T) *place {
	p := &place{root: "s3://backups/kafka"}
	p.env = store.Env(p.relay(t, store.Port))
	return p
}

func onBoth(t *testing.T, test func(*testing.T, *place)) {
	t.Run("ssh", func(t *testing.T) { test(t, overSSH(t)) })
	t.Run("s3", func(t *testing.T) { test(t, overS3(t)) })
}

func (p *place) relay(t *testing.T, to int) (port int) {
	l, err := net.Listen("tcp", server.Address(0))
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			go p.pass(client, to)
		}
	}()
	return l.Addr().(*net.TCPAddr).Port
}

func (p *place) pass(client io.ReadWriteCloser, to int) {
	defer client.Close()
	var far io.ReadWriteCloser
	far, err := net.Dial("tcp", server.Address(to))
	if err != nil {
		return
	}
	defer far.Close()
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, client)
	}()
	for buf := make([]byte, 32<<10); err == nil; {
		var n int
		n, err = far.Read(buf)
		if sent, cut := p.sent.Add(int64(n)), p.cutAt.Load(); cut > 0 && sent > cut {
			if p.heals.Load() {
				p.cutAt.Store(0)
			}
			return
		}
		_, _ = client.Write(buf[:n]) // the other direction notices a client that has gone
	}
}

// result is what a command did.
type result struct {
	code           int
	stdout, stderr string
}

// run runs logtool, with the root in place of each @.
func (p *place) run(t *testing.T, args ...string) result {
	t.Helper()
	args = slices.Clone(args)
	for i := range args {
		if rest, is := strings.CutPrefix(args[i], "@"); is {
			args[i] = p.root + rest
		}
	}
	return p.exec(t, exec.CommandContext(t.Context(), binary, args...))
}

func (p *place) exec(t *testing.T, c *exec.Cmd) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	c.Dir, c.Env, c.Stdout, c.Stderr = t.TempDir(), append([]string{}, p.env...), &stdout, &stderr
	if err := c.Run(); !errors.As(err, new(*exec.ExitError)) {
		check(t, err)
	}
	if left, _ := os.ReadDir(c.Dir); len(left) > 0 {
		t.Errorf("%v made %s in the working directory", c.Args, left[0].Name())
	}
	r := result{c.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	if all := r.stdout + r.stderr; strings.Contains(all, store.Secret) || strings.Contains(all, store.KeyID) {
		t.Errorf("%v printed a key: %s", c.Args, all)
	}
	return r
}

func (r result) want(t *testing.T, code int, texts ...string) result {
	t.Helper()
	if all := r.stdout + r.stderr; r.code != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all, text) }) {
		t.Errorf("want exit %d and %q, got %d:\n%.2000s\n%.2000s", code, texts, r.code, r.stdout, r.stderr)
	}
	return r
}
