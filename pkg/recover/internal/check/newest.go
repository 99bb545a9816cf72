package check

// Newest is a segment's age as retention takes it: its largest timestamp, or the
// file's if its records have none.
func (p *Diagnosis) Newest(s *Segment) (int64, error) {
	if s.MaxTimestamp >= 0 {
		return s.MaxTimestamp, nil
	}
	info, err := p.Source.Stat(s.Holder)
	return info.ModTime.UnixMilli(), err
}
