package rescue

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// stateFile lies at the top of the copy, where a broker would not start with a
// directory. It is a heading, a line of JSON for each step, and a last line.
const (
	stateFile = ".logtool-copy"
	heading   = "logtool-copy 1 %q\n"
	lastLine  = "finished\n"
)

// progress is how far one file has been copied. A later line overrules an earlier.
type progress struct {
	Name    string     `json:"name"`
	Size    int64      `json:"size"`
	ModTime time.Time  `json:"mod_time,omitzero"`
	Done    int64      `json:"done"`
	Gaps    [][2]int64 `json:"gaps,omitempty"` // position and length
}

func (p *progress) lose(position, length int64) {
	if n := len(p.Gaps) - 1; n >= 0 && p.Gaps[n][0]+p.Gaps[n][1] == position {
		p.Gaps[n][1] += length
	} else if length > 0 {
		p.Gaps = append(p.Gaps, [2]int64{position, length})
	}
}

// possible reports whether all that it tells of lies within the file.
func (p *progress) possible() bool {
	outside := func(r [2]int64) bool { return r[0] < 0 || r[1] < 0 || r[0] > p.Size || r[1] > p.Size-r[0] }
	return !outside([2]int64{0, p.Done}) && !slices.ContainsFunc(p.Gaps, outside)
}

type state struct {
	path, heading string
	files         map[string]progress
	order         []string
	finished      bool
	sound         int64 // bytes; a crash may have torn the rest
	file          vfs.File
}

// load refuses a directory that holds anything but a copy of origin.
func load(dir, origin string) (*state, error) {
	s := &state{path: filepath.Join(dir, stateFile), heading: fmt.Sprintf(heading, origin), files: map[string]progress{}}
	entries, err := vfs.Host.ReadDir(dir)
	if source.Missing(err) || err == nil && !slices.ContainsFunc(entries, func(e source.Entry) bool { return !slices.Contains(notCopied, e.Name) }) {
		return s, nil
	} else if err != nil {
		return nil, err
	}
	data, err := source.ReadFile(vfs.Host, s.path)
	if err != nil && !source.Missing(err) {
		return nil, err
	}
	rest, ours := bytes.CutPrefix(data, []byte(s.heading))
	if !ours {
		return nil, fmt.Errorf("%s: is not empty, and is no earlier copy of this source; give --output a new directory", dir)
	}
	s.sound = int64(len(s.heading))
	for line := range bytes.Lines(rest) {
		var p progress
		if s.finished = string(line) == lastLine; json.Unmarshal(line, &p) != nil || line[len(line)-1] != '\n' || !p.possible() {
			break
		}
		s.set(p)
		s.sound += int64(len(line))
	}
	if !s.finished && bytes.HasSuffix(rest, []byte(lastLine)) { // copying again would undo what has been mended
		return nil, fmt.Errorf("%s: is damaged at position %d. The copy is finished, so run recover on it without --output", s.path, s.sound)
	}
	return s, nil
}

func (s *state) set(p progress) {
	if _, known := s.files[p.Name]; !known {
		s.order = append(s.order, p.Name)
	}
	s.files[p.Name] = p
}

func (s *state) begin() (err error) {
	if s.sound == 0 {
		s.sound = int64(len(s.heading))
		attr, err := vfs.Like(filepath.Dir(s.path))
		if err == nil {
			err = vfs.WriteFile(s.path, bytes.NewReader([]byte(s.heading)), attr)
		}
		if err != nil {
			return err
		}
	}
	if err := vfs.Cut(s.path, s.sound); err != nil {
		return err
	}
	if err := vfs.SyncDir(filepath.Dir(s.path)); err != nil {
		return err
	}
	s.file, err = vfs.Host.OpenFile(s.path, os.O_RDWR)
	return err
}

// note needs no sync: a line that is lost only costs a second read.
func (s *state) note(p progress) error {
	line, err := json.Marshal(p)
	if s.set(p); err != nil {
		return err
	}
	n, err := s.file.WriteAt(append(line, '\n'), s.sound)
	s.sound += int64(n)
	return err
}

func (s *state) finish() error {
	if err := s.file.Sync(); err != nil {
		return err
	}
	if _, err := s.file.WriteAt([]byte(lastLine), s.sound); err != nil {
		return err
	}
	s.finished = true
	return s.file.Sync()
}
