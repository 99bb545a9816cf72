package recover

import (
	"cmp"
	"slices"

	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/mend"
)

// Severity says how much a finding matters.
type Severity string

// The severities. Only an error fails a check.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Finding is one thing that is wrong, or worth knowing.
type Finding struct {
	Code        string   `json:"code"`
	Severity    Severity `json:"severity"`
	Path        string   `json:"path"`
	Position    *int64   `json:"position,omitempty"`
	Length      *int64   `json:"length,omitempty"`
	FileBytes   int64    `json:"file_bytes,omitempty"` // the size of a damaged log
	FirstOffset *int64   `json:"first_offset,omitempty"`
	LastOffset  *int64   `json:"last_offset,omitempty"`
	// Of offsets that are gone: the file that shows it, and the times between which they were written.
	Witness  string `json:"witness,omitempty"`
	FromTime *int64 `json:"from_timestamp,omitempty"`
	ToTime   *int64 `json:"to_timestamp,omitempty"`
	Message  string `json:"message"`
	Broker   string `json:"broker"` // what a broker would do with it
	Fix      string `json:"fix"`    // what to run or do
	// Choices are the ways to mend all damage in the partition, least loss
	// first. They stand on its first finding that needs one.
	Choices []Choice `json:"choices,omitempty"`
	// Stray means that a start would turn the partition into a stray. One of its
	// findings at most has it.
	Stray bool `json:"stray,omitempty"`
	// Bytes is the size of the logs in a set-aside directory.
	Bytes *int64 `json:"bytes,omitempty"`
}

// Choice is one way to mend a partition, with its cost.
type Choice struct {
	Flag        string `json:"flag"`
	Records     int64  `json:"records"` // lost, at most
	FirstOffset *int64 `json:"first_offset,omitempty"`
	LastOffset  *int64 `json:"last_offset,omitempty"`
	FromTime    *int64 `json:"from_timestamp,omitempty"`
	ToTime      *int64 `json:"to_timestamp,omitempty"`
	Note        string `json:"note"`
	Command     string `json:"command"`
}

// worstFirst exports findings in the order in which to read them. It lets go of
// each list as it is done with it.
func worstFirst(lists ...[]mend.Told) []Finding {
	n := 0
	for _, list := range lists {
		n += len(list)
	}
	out := make([]Finding, 0, n)
	for i, list := range lists {
		for _, f := range list {
			var choices []Choice
			for _, c := range f.Choices {
				choices = append(choices, Choice(c))
			}
			out = append(out, Finding{
				f.Code, Severity(f.Severity), f.Path, f.Position, f.Length, f.FileBytes, f.First, f.Last, f.Witness, f.FromTime, f.ToTime,
				f.Message, f.Broker, cmp.Or(f.Fix, "nothing to do"), choices, f.Stray, f.Bytes,
			})
		}
		lists[i] = nil
	}
	order := []Severity{Error, Warning, Note}
	slices.SortStableFunc(out, func(a, b Finding) int {
		return cmp.Or(slices.Index(order, a.Severity)-slices.Index(order, b.Severity), check.Rank(a.Code)-check.Rank(b.Code))
	})
	return out
}

func hasError(findings []Finding) bool { return len(findings) > 0 && findings[0].Severity == Error }
