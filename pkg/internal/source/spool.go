package source

import (
	"errors"
	"os"
)

// Spool holds bytes of a stream that are needed again, in a temporary file that
// is made at the first write. Close it.
type Spool struct {
	file *os.File
	size int64
}

// Write adds data, and says where it lies.
func (s *Spool) Write(data []byte) (path string, position int64, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "logtool-"); err != nil {
			return "", 0, err
		}
		_ = os.Remove(s.file.Name()) // where that works, not even a kill leaves it behind
	}
	n, err := s.file.Write(data)
	s.size += int64(n)
	return s.file.Name(), s.size - int64(n), err
}

// Open implements Opener.
func (s *Spool) Open(string) (File, int64, error) { return spooled{s}, s.size, nil }

// Close frees the file.
func (s *Spool) Close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	if gone := os.Remove(s.file.Name()); !Missing(gone) {
		err = errors.Join(err, gone)
	}
	return err
}

type spooled struct{ *Spool }

func (f spooled) ReadAt(p []byte, position int64) (int, error) { return f.file.ReadAt(p, position) }
func (f spooled) Stat() (Info, error)                          { return Info{Size: f.size}, nil }
func (spooled) Close() error                                   { return nil }
