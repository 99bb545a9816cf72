package dump

import (
	"errors"
	"io"
)

// writeOne writes what the format Bytes has gathered, if that is one value. It gives the rows that it wrote.
func writeOne(w io.Writer, gathered []byte, rows int64, warn func(error)) (int64, error) {
	switch {
	case rows > 1:
		return 0, errors.New("--format bytes gives one value, and several records are selected; narrow them down, or add -n 1 or --tail 1")
	case rows == 0:
		warn(errors.New("no record is selected"))
		return 0, nil
	case len(gathered) == 0:
		warn(errors.New("the record's value is null"))
		return 0, nil
	}
	_, err := w.Write(gathered[1:])
	return 1, err
}
