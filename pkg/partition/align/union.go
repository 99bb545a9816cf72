package align

import (
	"context"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// Member is one replica in a Union.
type Member struct {
	*Reader
	Log *logview.Log
	// Unsound are offsets for which its batches are passed over, like damage.
	Unsound []checkpoint.Range

	item    *scan.Item
	skipped bool
}

// Item is the member's batch that was last reached; nil if it has ended.
func (m *Member) Item() *scan.Item { return m.item }

// Damaged reports whether damage lay just before that batch, or the end.
func (m *Member) Damaged() bool { return m.skipped || m.Reader.Damaged() }

func (m *Member) reach(offset int64) (err error) {
	if m.item != nil && m.item.LastOffset >= offset {
		return nil
	}
	for m.skipped = false; ; m.skipped, offset = true, m.item.LastOffset+1 {
		m.item, err = m.Reach(offset)
		if m.item == nil || !slices.ContainsFunc(m.Unsound, func(r checkpoint.Range) bool { return r.First <= m.item.LastOffset && m.item.BaseOffset <= r.Last }) {
			return err
		}
	}
}

// Union reads several replicas as one log, which has each batch that any has intact.
type Union struct {
	Members []*Member
	// EpochAt settles between batches that differ in their leader epoch alone.
	EpochAt func(offset int64) (epoch int32, known bool)
	// From is the member whose batch was last reached.
	From *Member

	offset int64
}

// Seek starts the members at an offset.
func (u *Union) Seek(ctx context.Context, offset int64) {
	u.Close()
	for _, m := range u.Members {
		m.Reader, m.item = NewReader(m.Log.Read(ctx, logview.Reading{From: offset})), nil
	}
}

// Close releases the members' cursors.
func (u *Union) Close() {
	for _, m := range u.Members {
		if m.Reader != nil {
			m.cursor.Close()
		}
	}
}

// Reach is [Reader.Reach] for the lowest batch of any member. Of one that cleaners
// have thinned, it takes the copy with the most records.
func (u *Union) Reach(offset int64) (best *scan.Item, _ error) {
	u.From, u.offset = nil, offset
	for _, m := range u.Members {
		if err := m.reach(offset); err != nil {
			return nil, err
		}
		if it := m.item; it != nil && (best == nil || it.BaseOffset < best.BaseOffset || it.BaseOffset == best.BaseOffset && it.Header != best.Header && u.better(it, best)) {
			best, u.From = it, m
		}
	}
	return best, nil
}

func (u *Union) better(it, than *scan.Item) bool {
	epoch, known := u.EpochAt(it.BaseOffset)
	return it.Count > than.Count || it.Count == than.Count && known && it.LeaderEpoch == epoch
}

// Rival is a member that has another batch in the place of the one last reached.
func (u *Union) Rival() *Member {
	for _, m := range u.Members {
		if it := m.item; it != nil && it.BaseOffset <= u.From.item.LastOffset && !Alike(&it.Header, &u.From.item.Header) {
			return m
		}
	}
	return nil
}

// Damaged reports whether any member had damage just before the place last reached.
func (u *Union) Damaged() bool { return slices.ContainsFunc(u.Members, (*Member).Damaged) }

// Spanned reports whether some member runs unbroken across the offset last asked
// for, so that a gap there is the log's own.
func (u *Union) Spanned() bool {
	return slices.ContainsFunc(u.Members, func(m *Member) bool {
		return m.item != nil && !m.Damaged() && m.Log.Segments[0].Base <= u.offset
	})
}

// Alike reports whether two batches are one, but for what a cleaner has removed or
// for the leader epoch, which no checksum covers.
func Alike(a, b *batch.Header) bool { return SameButEpoch(*a, *b) || CleanedApart(a, b) }

// SameButEpoch reports whether two batches differ at most in their leader epoch.
func SameButEpoch(a, b batch.Header) bool {
	a.LeaderEpoch = b.LeaderEpoch
	return a == b
}

// CleanedApart reports whether two batches are one, of which cleaners have left
// different records, or on which they have set different delete horizons.
func CleanedApart(a, b *batch.Header) bool {
	return a.Magic == 2 && (a.Count != b.Count || (a.Attributes | b.Attributes).Has(batch.DeleteHorizon)) && a.BaseOffset == b.BaseOffset &&
		a.LastOffset == b.LastOffset && a.LeaderEpoch == b.LeaderEpoch && a.ProducerID == b.ProducerID && a.BaseSequence == b.BaseSequence
}
