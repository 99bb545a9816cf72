// Package kafkadump prints Kafka's files exactly as kafka-dump-log.sh of
// Kafka 4.4 does, and stops where that tool stops.
//
// The format is Kafka's, so nothing is escaped: a record's bytes reach the
// output as they are, but for malformed UTF-8. Files are only read.
package kafkadump

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"logtool/pkg/segment/batch"
)

// ErrGaveUp marks an error that Kafka's tool would not have ended on: a failed
// write, a file that is not a regular one, or a size past a limit.
var ErrGaveUp = errors.New("gave up")

// Decoder says how to print keys or values.
type Decoder uint8

// The decoders. Those of internal topics count as Options.Value only, and then
// print the key too.
const (
	String Decoder = iota
	Integer
	Long
	Offsets      // __consumer_offsets
	Transactions // __transaction_state
	Metadata     // __cluster_metadata
	Remote       // __remote_log_metadata
	Share        // __share_group_state
)

// Options are the tool's flags. The zero value prints one line a batch.
type Options struct {
	DeepIteration      bool // a line for each record too
	PrintDataLog       bool // with its key and value; implies DeepIteration
	SkipRecordMetadata bool // and with nothing else
	Key, Value         Decoder

	VerifyIndexOnly  bool // hold an index against its log without printing entries
	IndexSanityCheck bool // only check an index as a starting broker does

	MaxBytes       *int32 // how much of each log to read; nil is all
	MaxMessageSize *int32 // the largest batch that an index may point to; nil is 5 MiB
}

// Dump prints each file to stdout, in the way that its suffix calls for. What
// Kafka's tool remarks on without failing, such as a wrong index entry, goes to
// stderr. The first error ends the run, after what came before it is printed.
func Dump(ctx context.Context, stdout, stderr io.Writer, paths []string, o Options) error {
	d := &dumper{
		Options:        o,
		output:         output{stdout: stdout, stderr: stderr},
		decoder:        batch.Decoder{Lenient: true},
		maxBytes:       valueOr(o.MaxBytes, math.MaxInt32),
		maxMessageSize: valueOr(o.MaxMessageSize, 5<<20),
	}
	for _, path := range paths {
		if err := d.dump(ctx, path); err != nil {
			if failed := d.flush(); failed != nil {
				return failed
			}
			return err
		}
	}
	return d.flushRemarks()
}

func valueOr(p *int32, otherwise int64) int64 {
	if p == nil {
		return otherwise
	}
	return int64(*p)
}

func gaveUp(err error) error { return fmt.Errorf("%w: %w", ErrGaveUp, err) }
