package check

import (
	"fmt"
	"path/filepath"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/recover/internal/say"
)

// WrongReadOffset is Graylog's committed read offset, unreadable or past the log's end.
type WrongReadOffset struct {
	Want  int64
	Fault error
	has   int64
}

func (o WrongReadOffset) words(p *Diagnosis, f *Finding) Words {
	if o.Fault != nil {
		return Words{Message: "unreadable: " + o.Fault.Error(), Broker: "Graylog " + willNotStart, Fix: say.Command("recover", filepath.Dir(f.Path))}
	}
	return Words{Message: fmt.Sprintf("it has offset %d as processed, but the journal ends before %d", o.has, p.End())}
}

// unprocessed is messages that left Graylog's journal before it had read them.
type unprocessed struct{}

func (unprocessed) words(_ *Diagnosis, f *Finding) Words {
	return Words{Message: say.Offsets(*f.First, *f.Last) + " left the journal before Graylog had processed them", Broker: "Graylog goes on from the journal's start"}
}

func (p *Diagnosis) checkReadOffset() error {
	switch file := p.Home.Files.ReadOffset; {
	case p.Partition.Partition != checkpoint.GraylogJournal || p.LogDir == "" || file.Absent:
	case file.Fault != nil: // a message that is processed twice is better than one that is skipped
		p.add(ReadOffsetWrong, Error, file.Path, WrongReadOffset{Want: p.Start() - 1, Fault: file.Fault})
	case file.Claims >= p.End() && p.endKnown():
		p.add(ReadOffsetWrong, Error, file.Path, WrongReadOffset{Want: p.End() - 1, has: file.Claims}).PastEnd = true
	case file.Claims >= 0 && file.Claims+1 < p.Start():
		f := p.add(ReadOffsetWrong, Warning, file.Path, unprocessed{})
		f.First, f.Last = new(file.Claims+1), new(p.Start()-1)
	}
	return nil
}
