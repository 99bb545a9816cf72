package batch

// Sieve rewrites a batch without some of its records, as Kafka's cleaner does.
// The zero value is ready for Sift. It is not safe for concurrent use.
type Sieve struct {
	// MaxBytes is the limit on a batch's size; 0 means DefaultMaxBytes.
	MaxBytes int64

	decoder Decoder
	builder Builder
	records []byte // decompressed
	keeps   []bool
	kept    int
	out     []byte
}

// Sift asks keep about each record of the batch at the start of data, in order,
// and counts those that stay. The checksum is the caller's business.
func (s *Sieve) Sift(data []byte, keep func(*Record) bool) (kept int, err error) {
	d := &s.decoder
	d.MaxBytes, s.keeps, s.kept = s.MaxBytes, s.keeps[:0], 0
	if err := d.Reset(data); err != nil {
		return 0, err
	}
	for s.records = d.rest; d.Next(); {
		stays := keep(d.Record())
		if s.keeps = append(s.keeps, stays); stays {
			s.kept++
		}
	}
	return s.kept, d.Err()
}

// Rewrite encodes what a successful Sift has kept, as magic 2, and lends it until
// the next call. Sift's data must not have changed.
//
// The batch keeps its first and last offset, its leader epoch, its producer's
// fields and its codec. With no record left it is a bare header. A horizon above
// 0 becomes its delete horizon.
func (s *Sieve) Rewrite(horizon int64) (_ []byte, err error) {
	d := &s.decoder
	h := d.header
	if s.kept == 0 {
		h.Attributes, h.BaseTimestamp = h.Attributes&^(codecMask|DeleteHorizon), -1
	} else if horizon > 0 {
		h.Attributes, h.BaseTimestamp = h.Attributes|DeleteHorizon, horizon
	}
	s.builder.Begin(s.out[:0], h)
	for d.rest, d.read = s.records, 0; s.builder.Count() < s.kept && d.Next(); {
		if r := d.Record(); s.keeps[d.read-1] {
			s.builder.Add(r.Offset, r)
		}
	}
	s.out, err = s.builder.Finish()
	return s.out, err
}
