package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"logtool/pkg/dump/internal/produce"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

const (
	markVersion  = 1
	syncInterval = time.Second
)

// mark is how far one replay into one partition has come.
type mark struct {
	Version int `json:"version"`
	// Name is the digest of its first record.
	Name uint64 `json:"name,string"`
	// Records were acknowledged, or are among those Rejected and skipped.
	Records  int64  `json:"records"`
	Rejected int64  `json:"rejected"`
	Digest   uint64 `json:"digest,string"`
	// First and Last are their offsets in the source. Start and End lie around them in the cluster.
	First  int64  `json:"first_offset"`
	Last   int64  `json:"last_offset"`
	Start  int64  `json:"target_start"`
	End    int64  `json:"target_end"`
	Done   bool   `json:"done"`
	Lost   bool   `json:"lost"` // by the cluster
	Source string `json:"source"`
}

// ledger is the directory that holds the marks of one partition, of one topic as it
// was once created, of one cluster.
type ledger struct {
	dir    string
	lock   io.Closer
	file   vfs.File
	length int
	synced time.Time
}

func ledgerOf(stateDir, cluster string, p *produce.Partition) *ledger {
	id := xxhash.Sum64String(fmt.Sprintf("%q %q %x", cluster, p.Name, p.ID))
	return &ledger{dir: filepath.Join(stateDir, fmt.Sprintf("%.200s-%d.%016x", p.Name, p.Number, id))}
}

// hold keeps other runs out until close.
func (l *ledger) hold() (err error) {
	if err := vfs.MkdirAll(l.dir); err != nil {
		return fmt.Errorf("cannot keep the place to resume from; give --state-dir a directory that can be written: %w", err)
	}
	if l.lock, err = vfs.Host.Lock(l.dir); errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("another replay is sending to this partition: %w", err)
	}
	return err
}

func (l *ledger) paths() (paths []string, err error) {
	entries, err := vfs.Host.ReadDir(l.dir)
	if source.Missing(err) {
		return nil, nil
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name, ".json") {
			paths = append(paths, filepath.Join(l.dir, entry.Name))
		}
	}
	return paths, err
}

func (l *ledger) marks() (marks []mark, err error) {
	paths, err := l.paths()
	for _, path := range paths {
		data, err := source.ReadFile(vfs.Host, path)
		if err != nil {
			return nil, err
		}
		var m mark
		if json.Unmarshal(data, &m) != nil || m.Version != markVersion || m.Records <= 0 || m.Rejected < 0 || m.Rejected > m.Records {
			return nil, fmt.Errorf("%s: is damaged or of another version, so what was sent is not known; --restart starts over", path)
		}
		marks = append(marks, m)
	}
	return marks, err
}

func (l *ledger) forget() error {
	paths, err := l.paths()
	if len(paths) == 0 {
		return err
	}
	if err := l.hold(); err != nil {
		return err
	}
	for _, path := range paths {
		err = errors.Join(err, vfs.Remove(path))
	}
	return errors.Join(err, vfs.SyncDir(l.dir), l.close())
}

// save writes a mark over its forerunner, in one write, so that it outlives the
// process at once. An older mark only makes records come twice, so few are synced.
func (l *ledger) save(m *mark) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	data = fmt.Appendf(nil, "%s%s\n", data, strings.Repeat(" ", max(l.length-len(data), 0)))
	if l.length = len(data) - 1; l.file == nil {
		path := filepath.Join(l.dir, fmt.Sprintf("%016x.json", m.Name))
		attr, err := vfs.Like(l.dir)
		if err == nil {
			err = vfs.Replace(path, path+".tmp", bytes.NewReader(data), attr)
		}
		if l.synced = time.Now(); err == nil {
			l.file, err = vfs.Host.OpenFile(path, os.O_WRONLY)
		}
		return err
	}
	if _, err := l.file.WriteAt(data, 0); err != nil || time.Since(l.synced) < syncInterval {
		return err
	}
	l.synced = time.Now()
	return l.file.Sync()
}

func (l *ledger) close() (err error) {
	if l.file != nil {
		err = errors.Join(l.file.Sync(), l.file.Close())
	}
	if l.lock != nil {
		err = errors.Join(err, l.lock.Close())
	}
	l.file, l.lock = nil, nil
	return err
}
