package kraft

import (
	"context"
	"errors"

	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// CheckSnapshot reads a KRaft snapshot, hands each batch to visit if that is
// set, and returns what is wrong with the file, if anything.
func CheckSnapshot(ctx context.Context, t source.Tree, path string, visit func(data []byte) error) (fault *batch.CorruptionError, err error) {
	f, err := segfile.Open(ctx, segfile.Ref{Source: t, Path: path, Base: scan.UnknownBase})
	if err != nil {
		return nil, err
	}
	defer f.Close()
	s := f.Scan(scan.Options{})
	defer s.Close()
	const footer = batch.ControlType(4)
	last := batch.ControlType(-1)
	for s.Next() {
		it := s.Item()
		if last = it.Marker; it.Kind != scan.Intact {
			return it.Corruption(path), nil
		}
		if visit != nil {
			data, err := s.Bytes()
			if err != nil {
				return nil, err
			}
			if it.Cause = visit(data); it.Cause != nil {
				return it.Corruption(path), nil
			}
		}
	}
	if s.Err() == nil && last != footer {
		return &batch.CorruptionError{Path: path, Position: f.Size, Cause: errNoFooter}, nil
	}
	return nil, s.Err()
}

var errNoFooter = errors.New("it does not end with a footer")
