package replay

import (
	"fmt"
	"slices"

	"logtool/pkg/dump/internal/produce"
	"logtool/pkg/dump/internal/stream"
)

// Prepare comes before anything is sent to any partition. It refuses to leave a
// stopped replay behind, or under Restart forgets every earlier one. first lends
// the first record of the selection, if there is one.
func (s *Sender) Prepare(first func(yield func(*stream.Row) error) error) error {
	if s.run.Restart {
		if s.run.DryRun {
			return nil
		}
		return s.ledger.forget()
	}
	marks, err := s.ledger.marks()
	stopped := slices.IndexFunc(marks, func(m mark) bool { return !m.Done })
	if stopped < 0 {
		return err
	}
	var d digest
	err = first(func(row *stream.Row) error {
		d.add(row.Record)
		return nil
	})
	if err == nil && !slices.ContainsFunc(marks, func(m mark) bool { return !m.Done && m.Name == d.sum }) {
		return s.differs(&marks[stopped])
	}
	return err
}

// begin looks for a replay that began with the record that was just digested.
func (s *Sender) begin(offset int64) (err error) {
	if !s.run.DryRun {
		err = s.ledger.hold()
	}
	if err == nil && !s.run.Restart {
		s.others, err = s.ledger.marks()
	}
	i := slices.IndexFunc(s.others, func(m mark) bool { return m.Name == s.digest.sum })
	if i < 0 {
		s.mark = mark{Version: markVersion, Name: s.digest.sum, First: offset, Source: s.source}
		return err
	}
	s.mark = s.others[i]
	if s.others = slices.Delete(s.others, i, i+1); s.mark.Lost || s.mark.End > s.to.End {
		return s.lost()
	}
	if s.mark.Start < min(s.to.Start, s.mark.End) {
		s.run.Warn(fmt.Errorf("%s has since deleted records that an earlier run sent; --restart sends all again", s.to))
	}
	return nil
}

// passOver takes a record that an earlier run should have sent.
func (s *Sender) passOver() error {
	m := &s.mark
	if s.last > m.Last || s.taken == m.Records && s.digest.sum != m.Digest {
		return s.differs(m)
	}
	if s.taken == m.Records {
		s.Earlier, s.Rejected = m.Records-m.Rejected, m.Rejected
	}
	return nil
}

func (s *Sender) differs(m *mark) error {
	did := "stopped after"
	if m.Done {
		did = "sent"
	}
	return fmt.Errorf("%s: an earlier replay of %s into %s %s offsets %d-%d, and this one selects other records there: the source, the range or the filters have changed. "+
		"Name this partition alone with --restart to send all that is selected, and with --from %d too for only what follows", s.source, m.Source, s.to, did, m.First, m.Last, m.Last+1)
}

func (s *Sender) lost() error {
	return fmt.Errorf("%s: %w; --restart sends all again", s.to, produce.ErrLost)
}

func (s *Sender) warnOfOverlap(first, last int64) {
	if i := slices.IndexFunc(s.others, func(m mark) bool { return m.First <= last && first <= m.Last }); i >= 0 {
		m := s.others[i]
		s.others = nil
		s.run.Warn(fmt.Errorf("an earlier replay into %s sent from offsets %d-%d of %s; a record that both select comes twice", s.to, m.First, m.Last, m.Source))
	}
}
