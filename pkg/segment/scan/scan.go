// Package scan finds the batches in a file.
//
// A Scanner divides it into batches whose checksums hold and damaged ranges,
// with no byte left out, and a Survey keeps that for package chain to judge. A
// failure to read is an error and never damage. It uses plain reads, because a
// mapped file that a live broker truncates kills the process.
package scan

import (
	"errors"
	"fmt"
	"io"

	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
)

// Kind says what an Item is.
type Kind uint8

// The kinds. Only package chain finds that a batch does not belong.
const (
	Intact      Kind = iota
	BadOffset        // its offsets do not fit between its neighbours'
	BadRecords       // its records do not decompress, parse or match the header
	BadChecksum      // a whole batch by its length, but its checksum fails
	BadFraming       // no batch starts here, or its length is wrong
	Zeros            // nothing but zeros
	Torn             // the start of a batch that the file ends inside
	Foreign          // batches from elsewhere, with any damage around them
	Doubtful         // a batch that the evidence neither ties to its place nor refutes
	Missing          // offsets that are gone, and no byte is left of them
)

// Whole reports whether the item is one batch whose checksum holds.
func (k Kind) Whole() bool { return k <= BadRecords || k == Doubtful }

// Ordered reports whether the item is a batch whose offsets count.
func (k Kind) Ordered() bool { return k == Intact || k == BadRecords }

// Item is an intact batch or a damaged range.
type Item struct {
	// Header of a damaged range is what its first bytes claim, if they are
	// plausible as a header, and zero otherwise.
	batch.Header
	Position int64
	Length   int64
	Cause    error             // of damage
	Marker   batch.ControlType // of a control batch, its first record's type
	Kind     Kind
	OneBit   bool // of a bad batch: its length alone, or in a small one a flipped bit, explains it
}

// End is the position after the item.
func (it *Item) End() int64 { return it.Position + it.Length }

// Span is the number of offsets that the batch covers.
func (it *Item) Span() int64 { return it.LastOffset - it.BaseOffset + 1 }

// Corruption describes a damaged item of the file at path.
func (it *Item) Corruption(path string) *batch.CorruptionError {
	return &batch.CorruptionError{Path: path, Position: it.Position, Length: it.Length, Cause: it.Cause}
}

// UnknownBase is the Options.Base of a log whose name does not tell.
const UnknownBase = -1

// Options say what is known of a log, and how to read it.
type Options struct {
	Path   string         // for messages
	Stream *source.Stream // behind the reader, if it can be read only once
	Start  int64          // the position of a batch
	Base   int64          // the offset in the file's name, or UnknownBase
	Expect int64          // the lowest offset that may stand at Start, if above Base
	// Indexed gives the positions that the offset index names, in order. It is
	// called only at damage.
	Indexed  func() []int64
	Deep     bool  // decompress and parse every record
	MaxBytes int64 // the limit on decoding; 0 means batch.DefaultMaxBytes
	Workers  int   // above 1, checksum a large file on that many goroutines
}

// Scanner reads a log. Close it.
type Scanner struct {
	window
	opts    Options
	item    Item
	current *Item
	pos     int64
	expect  int64    // the offset after the last batch
	since   int64    // the position from which batches have followed on
	first   int64    // the offset that stands there
	led     int64    // and expect as it stood before that
	behind  [2]int64 // expect as it stood after the last two
	decoder batch.Decoder
	sums    sums
	indexed []int64
	ahead   *ahead
}

// New scans the first size bytes of r.
func New(r io.ReaderAt, size int64, opts Options) *Scanner {
	s := &Scanner{window: window{r: r, stream: opts.Stream, path: opts.Path, size: size, hold: -1}, opts: opts, pos: opts.Start}
	s.expect = max(opts.Base, opts.Expect, 0)
	s.behind, s.first, s.led = [2]int64{s.expect, s.expect}, s.expect, s.expect
	s.decoder.MaxBytes = opts.MaxBytes
	if opts.Workers > 1 && opts.Stream == nil && size-opts.Start > 4*spanBytes {
		s.ahead = startAhead(r, size, opts)
	}
	return s
}

// Next moves to the next item. It returns false at the end or at an error.
func (s *Scanner) Next() bool {
	if s.NextWhole() {
		return true
	}
	if s.Done() || s.err != nil || !s.damageAt(s.pos, &s.item) {
		return false
	}
	// A flipped bit within a page does not part what lies around it.
	if it := &s.item; !it.OneBit && (it.Kind != BadChecksum || it.Size != it.Length) || it.Position/Page != it.End()/Page {
		s.since = it.End()
	} else if it.Position == s.since {
		s.first, s.led = it.BaseOffset, s.expect
	}
	s.current, s.pos = &s.item, s.item.End()
	return true
}

// NextWhole is Next, but also stops before damage.
func (s *Scanner) NextWhole() bool {
	if s.pos >= s.size || s.err != nil {
		return false
	}
	it := s.ahead.take(s.pos)
	if it == nil {
		if it = &s.item; !s.batchAt(s.pos, it) {
			return false
		}
	}
	if it.Position-s.since < overlapReach && (it.End()+Slack)%Page <= 2*Slack && s.overlapped(it) {
		return false
	}
	if it.BaseOffset < s.expect || it.Position == s.since {
		s.since, s.first, s.led = it.Position, it.BaseOffset, s.expect
	}
	s.current, s.pos, s.expect = it, it.End(), it.LastOffset+1
	s.behind = [2]int64{s.behind[1], s.expect}
	return s.err == nil
}

// SkipTo moves on to the batch at a later position.
func (s *Scanner) SkipTo(position int64) { s.pos = position }

// Hold keeps the bytes from a position on in the buffer, while they are few.
func (s *Scanner) Hold(position int64) { s.hold = position }

// Done reports whether the current item is known to be the last.
func (s *Scanner) Done() bool { return s.pos >= s.size }

// Item is what Next found. It is lent until the next call.
func (s *Scanner) Item() *Item { return s.current }

// Load reads a range, and lends it until the next call. It refuses one past the
// limit on decoding.
func (s *Scanner) Load(position, length int64) ([]byte, error) {
	return s.load(position, length, s.opts.MaxBytes)
}

// Err is the failure to read, or the limit, that ended the scan.
func (s *Scanner) Err() error { return s.err }

// Close stops the workers and releases the buffers. It does not close the reader.
func (s *Scanner) Close() {
	s.ahead.stop()
	s.release()
}

// batchAt fills it if a batch whose checksum holds stands at pos.
func (s *Scanner) batchAt(pos int64, it *Item) bool {
	if !s.wholeAt(pos, &it.Header) {
		return false
	}
	it.Position, it.Length, it.Kind, it.Cause, it.Marker, it.OneBit = pos, it.Size, Intact, nil, -1, false
	if it.Count < 0 {
		it.Kind, it.Cause, it.Count = BadRecords, fmt.Errorf("the record count is %d", it.Count), 0
	} else if s.opts.Deep || it.Attributes.Has(batch.Control) || (it.Magic < 2 && it.Codec() != batch.None) {
		s.inspect(it)
	}
	return true
}

func (s *Scanner) wholeAt(pos int64, h *batch.Header) bool {
	data := s.peek(pos, batch.HeaderSize)
	if h.Parse(data) != nil || h.Size > s.size-pos {
		return false
	}
	if h.Size <= min(int64(len(data)), 4*sumBlock) { // too small to matter if the work is wasted
		from, table := h.Checksum()
		return checksum(0, table, data[from:h.Size]) == h.CRC
	}
	if s.stream != nil && h.Size > streamReach && !s.admitLarge(pos, h) {
		return false
	}
	return s.sumMatches(pos, pos+h.Size, h)
}

// inspect reads what the header does not tell.
func (s *Scanner) inspect(it *Item) {
	if !s.opts.Deep && it.Magic == 2 && it.Size > s.limit(s.opts.MaxBytes) {
		return
	}
	data, err := s.load(it.Position, it.Size, s.opts.MaxBytes)
	if err != nil {
		s.fail(err)
		return
	}
	d := &s.decoder
	switch {
	case it.Magic < 2 && it.Codec() != batch.None:
		// Its offsets cannot be known, and a log of these would be slow to pass over.
		if err = s.unwrap(it, data); errors.Is(err, batch.ErrTooLarge) {
			s.fail(s.at(it.Position, err))
			return
		}
	default:
		it.Marker = d.Marker(data)
	}
	if !s.opts.Deep || it.Kind != Intact {
		return
	}
	if err == nil {
		err = d.Check(data)
	}
	if errors.Is(err, batch.ErrTooLarge) {
		s.fail(s.at(it.Position, err))
	} else if err != nil {
		it.Kind, it.Cause = BadRecords, err
	}
}

// unwrap learns the first offset and the count of a compressed legacy message.
func (s *Scanner) unwrap(it *Item, data []byte) error {
	d, last := &s.decoder, it.LastOffset
	if err := d.Reset(data); err != nil {
		return err
	}
	for d.Next() {
		last = d.Record().Offset
	}
	it.Count, it.BaseOffset = d.Header().Count, d.Header().BaseOffset+it.LastOffset-last
	if last != it.LastOffset && d.Err() == nil {
		it.Kind, it.Cause = BadOffset, fmt.Errorf("a compressed message carries offset %d, but its last message has %d", it.LastOffset, last)
	}
	return d.Err()
}
