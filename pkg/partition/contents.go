package partition

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"logtool/pkg/partition/logview"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Contents is what only a scan tells of a partition. It counts all that is on
// disk, control records and deleted records included.
type Contents struct {
	Batches          int64             `json:"batches"`
	Records          int64             `json:"records"`
	Codecs           []CodecUse        `json:"codecs"`
	Producers        []Producer        `json:"producers"` // the first 50,000 met, busiest first
	Epochs           []Epoch           `json:"epochs"`
	OpenTransactions []OpenTransaction `json:"open_transactions"`
	Timeline         []Period          `json:"timeline"`
}

// CodecUse sums up the batches of one codec.
type CodecUse struct {
	Codec             string  `json:"codec"`
	Batches           int64   `json:"batches"`
	Bytes             int64   `json:"bytes"`
	UncompressedBytes int64   `json:"uncompressed_bytes"`
	Ratio             float64 `json:"ratio"`
}

// Producer sums up the batches of one producer id.
type Producer struct {
	ID            int64 `json:"producer_id"`
	Epoch         int16 `json:"producer_epoch"`
	Transactional bool  `json:"transactional"`
	Records       int64 `json:"records"`
	LastOffset    int64 `json:"last_offset"`
}

// Epoch is the offsets that one leader epoch wrote.
type Epoch struct {
	Epoch       int32 `json:"epoch"`
	StartOffset int64 `json:"start_offset"`
	EndOffset   int64 `json:"end_offset"`
}

// OpenTransaction is a transaction without a marker.
type OpenTransaction struct {
	ProducerID  int64  `json:"producer_id"`
	FirstOffset int64  `json:"first_offset"`
	Timestamp   int64  `json:"timestamp"` // of its latest batch
	AgeMillis   int64  `json:"age_ms"`    // since then
	Abort       string `json:"abort"`     // Kafka's command that ends it
}

// Period counts the records of batches whose largest timestamp lies in it. The
// first period also has the few that lie before it.
type Period struct {
	From    int64 `json:"from_timestamp"`
	To      int64 `json:"to_timestamp"`
	Records int64 `json:"records"`
}

const (
	periods      = 48
	maxProducers = 50_000
)

type tally struct {
	*Contents
	codecs    [8]CodecUse
	producers map[int64]*Producer
	epochs    derive.Epochs
	txns      *derive.Transactions
	decoder   batch.Decoder
}

// Counted is the summary's Contents, and whether it has any. Unlike the embedded
// fields, it is safe on a summary that is not deep, and on a nil one.
func (s *Summary) Counted() (Contents, bool) {
	if s == nil || s.Contents == nil {
		return Contents{}, false
	}
	return *s.Contents, true
}

func (s *Summary) addContents(ctx context.Context, log *logview.Log) error {
	s.Contents = &Contents{Codecs: []CodecUse{}, Producers: []Producer{}, Epochs: []Epoch{}, OpenTransactions: []OpenTransaction{}, Timeline: []Period{}}
	// The newest snapshot knows the transactions whose first batches are gone.
	snapshot, err := evidence.NewestSnapshot(log.Listing, s.EndOffset)
	if err != nil {
		return err
	}
	t := &tally{Contents: s.Contents, producers: map[int64]*Producer{}, txns: derive.WithOpen(derive.InSnapshot(snapshot.Claims)), decoder: batch.Decoder{MaxBytes: log.MaxBytes}}
	if first := min(s.FirstTimestamp, s.MaxTimestamp); first >= 0 {
		width := (s.MaxTimestamp-first)/periods + 1
		for from := first; from <= s.MaxTimestamp && len(t.Timeline) < periods; from += width {
			t.Timeline = append(t.Timeline, Period{From: from, To: from + width})
		}
	}
	c := log.Read(ctx, logview.Reading{})
	defer c.Close()
	for c.Next() {
		it := c.Item()
		var err error
		if it.Kind != scan.Intact {
			err = it.Corruption(c.Path())
		} else if err = t.add(c, it); it.BaseOffset >= snapshot.Offset {
			t.txns.Add(&it.Header, it.Marker)
		}
		if damage, ok := errors.AsType[*segment.CorruptionError](err); !ok && err != nil {
			return err
		} else if ok && len(s.Damage) < maxDamage {
			s.Damage = append(s.Damage, damage)
		}
	}
	t.conclude(s)
	return c.Err()
}

func (t *tally) add(c *logview.Cursor, it *scan.Item) error {
	t.Batches, t.Records = t.Batches+1, t.Records+int64(it.Count)
	t.epochs.Add(&it.Header, it.Position)
	if n := int64(len(t.Timeline)); n > 0 && it.MaxTimestamp >= 0 {
		first := t.Timeline[0]
		t.Timeline[min(max((it.MaxTimestamp-first.From)/(first.To-first.From), 0), n-1)].Records += int64(it.Count)
	}
	p := t.producers[it.ProducerID]
	if p == nil && it.ProducerID >= 0 && len(t.producers) < maxProducers {
		p = &Producer{ID: it.ProducerID}
		t.producers[p.ID] = p
	}
	if p != nil {
		p.Epoch, p.Records, p.LastOffset = it.ProducerEpoch, p.Records+int64(it.Count), it.LastOffset
		p.Transactional = p.Transactional || it.Attributes.Has(batch.Transactional)
	}
	use, plain := &t.codecs[it.Codec()], it.Size
	if it.Codec() != batch.None {
		data, err := c.Bytes()
		if err != nil {
			return err
		}
		if err := t.decoder.Reset(data); err != nil {
			return segfile.DecodeError(c.Path(), it, err)
		}
		if plain = int64(t.decoder.Buffered()); it.Magic == 2 {
			plain += batch.HeaderSize
		}
	}
	use.Batches, use.Bytes, use.UncompressedBytes = use.Batches+1, use.Bytes+it.Size, use.UncompressedBytes+plain
	return nil
}

func (t *tally) conclude(s *Summary) {
	for codec, use := range t.codecs {
		if use.Batches > 0 {
			use.Codec, use.Ratio = batch.Codec(codec).String(), float64(use.UncompressedBytes*100/use.Bytes)/100
			t.Codecs = append(t.Codecs, use)
		}
	}
	for p := range maps.Values(t.producers) {
		t.Producers = append(t.Producers, *p)
	}
	slices.SortFunc(t.Producers, func(a, b Producer) int { return cmp.Or(cmp.Compare(b.Records, a.Records), cmp.Compare(a.ID, b.ID)) })
	for _, run := range t.epochs {
		t.Epochs = append(t.Epochs, Epoch{run.Epoch, run.First, run.Last + 1})
	}
	for _, txn := range t.txns.Open() {
		t.OpenTransactions = append(t.OpenTransactions, OpenTransaction{
			txn.ProducerID, txn.FirstOffset, txn.Timestamp, max(time.Now().UnixMilli()-txn.Timestamp, 0), derive.AbortCommand(s.Topic, s.Partition, txn.FirstOffset),
		})
	}
}
