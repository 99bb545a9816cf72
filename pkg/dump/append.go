package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"logtool/pkg/dump/internal/ingest"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

// Input says how Append reads.
type Input struct {
	// Format is Value (the default: a record a line), JSON or Raw.
	Format Format
	// KeySeparator, if set, splits each line of Value into a key and a value.
	KeySeparator []byte
	// KeepOffsets keeps the offsets of JSON or Raw, which must rise. A raw batch
	// then keeps its leader epoch too, unless Config gives one.
	KeepOffsets bool
	// Headers and Timestamp go to every record that brings none. Without a
	// Timestamp that is the time of reading.
	Headers   []batch.RecordHeader
	Timestamp *int64
	// MaxRecordBytes bounds a record; 0 means 64 MiB.
	MaxRecordBytes int64
	// MaxBatchBytes bounds a raw batch; 0 means batch.DefaultMaxBytes.
	MaxBatchBytes int64
	Config        partition.Config
	// Warn is told of what the user should know. Calls do not overlap.
	Warn func(error)
}

// Appended is what Append wrote.
type Appended struct {
	Records     int64  `json:"records"`
	FirstOffset *int64 `json:"first_offset"`
	LastOffset  *int64 `json:"last_offset"`
	// Skipped counts blank lines, control records and aborted records in JSON.
	Skipped int64 `json:"skipped,omitempty"`
}

var inputFormats = map[Format]*ingest.Format{Value: ingest.Lines, JSON: ingest.JSON, Raw: ingest.Raw}

// Append reads records from r into the partition at dir, which it creates if
// need be, and syncs before it returns. A bad line stops it with an error that
// has the line's number; all before that line is durable, and nothing after it
// is written. When ctx ends it writes what has arrived, and fails only if more
// was still coming. A read of r may then be left pending.
func Append(ctx context.Context, dir string, r io.Reader, in Input) (Appended, error) {
	if err := in.complete(); err != nil {
		return Appended{}, err
	}
	p, err := partition.Open(dir, in.Config)
	if err != nil {
		return Appended{}, err
	}
	if cut := p.Cut(); cut != nil {
		in.Warn(fmt.Errorf("%s: cut a torn tail of %d bytes at position %d (%w); they are kept in %s", cut.Path, cut.Length, cut.Position, cut.Cause, cut.KeptIn))
	}
	if place, _ := layout.PartitionAt(vfs.Host, dir); place.LogDir != "" { // Open has made the same call
		in.Warn(fmt.Errorf("%s: lies in a broker's log directory; append only to a partition's only replica, or the replicas fork", dir))
	}
	result, err := ingest.Run(ctx, p, r, ingest.Options{
		Format: inputFormats[in.Format], KeySeparator: in.KeySeparator, KeepOffsets: in.KeepOffsets, LeaderEpoch: in.Config.LeaderEpoch, Headers: in.Headers, Timestamp: in.Timestamp,
		MaxRecordBytes: in.MaxRecordBytes, MaxBatchBytes: in.MaxBatchBytes, BatchBytes: in.Config.BatchBytes, Codec: in.Config.Codec, Warn: in.Warn,
	})
	if closeErr := p.Shutdown(context.Background()); !errors.Is(err, closeErr) {
		err = errors.Join(err, closeErr)
	}
	return Appended(result), err
}

func (in *Input) complete() error {
	in.Format, in.MaxRecordBytes = cmp.Or(in.Format, Value), cmp.Or(in.MaxRecordBytes, 64<<20)
	if in.Config.BatchBytes = cmp.Or(in.Config.BatchBytes, 16<<10); in.Warn == nil {
		in.Warn = func(error) {}
	}
	switch largest := int64(batch.DefaultMaxBytes - 1<<20); {
	case inputFormats[in.Format] == nil:
		return fmt.Errorf("%q is not an input format: use value, json or raw", in.Format)
	case in.KeySeparator != nil && (in.Format != Value || len(in.KeySeparator) == 0):
		return errors.New("--key-separator splits plain lines, and cannot be empty")
	case in.KeepOffsets && in.Format == Value:
		return errors.New("--keep-offsets needs an input that has offsets: --json or --format raw")
	case in.Format == Raw && (in.Headers != nil || in.Timestamp != nil || in.Config.Codec != batch.None):
		return errors.New("raw batches are written as they are, so --header, --timestamp and --compression do not apply")
	case in.Timestamp != nil && *in.Timestamp < -1:
		return errors.New("--timestamp: Kafka has no timestamps before 1970")
	case in.MaxRecordBytes < 0 || in.MaxRecordBytes > largest || int64(in.Config.BatchBytes) > largest:
		return fmt.Errorf("a record or batch cannot be larger than %d bytes", largest)
	}
	return nil
}
