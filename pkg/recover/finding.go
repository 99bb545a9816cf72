package recover

import (
	"cmp"
	"slices"

	"logtool/pkg/recover/internal/journal"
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
	Message     string   `json:"message"`
	Broker      string   `json:"broker"` // what a broker would do with it
	Fix         string   `json:"fix"`    // what to run or do
	// Choices are the ways to mend all damage in the partition, least loss
	// first. They stand on its first finding that needs one.
	Choices []Choice `json:"choices,omitempty"`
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

// finding is a Finding with its repair, if it has one that needs no flag.
type finding struct {
	Finding
	repair  *repair
	pastEnd bool // it follows from where the log ends
}

type repair struct {
	action  Action
	changes []journal.Change
}

// The codes.
const (
	tornTail           = "torn-tail"
	damagedRange       = "damaged-range"
	badOffset          = "bad-offset"
	badEpoch           = "bad-epoch"
	badRecords         = "bad-records"
	offsetOverflow     = "offset-overflow"
	unknownFormat      = "unknown-format"
	offsetGap          = "offset-gap"
	futureTimestamp    = "future-timestamp"
	openTransaction    = "open-transaction"
	indexMissing       = "index-missing"
	indexWrong         = "index-wrong"
	indexPadded        = "index-padded"
	txnIndexWrong      = "txnindex-wrong"
	snapshotWrong      = "snapshot-wrong"
	epochsWrong        = "epoch-checkpoint-wrong"
	checkpointWrong    = "checkpoint-wrong"
	topicIDWrong       = "topic-id-wrong"
	leftover           = "leftover"
	interruptedRepair  = "interrupted-repair"
	foreignDirectory   = "foreign-directory"
	foreignFile        = "foreign-file"
	duplicatePartition = "duplicate-partition"
	ownership          = "ownership"
	kraftSnapshotWrong = "metadata-snapshot-wrong"
	metadataGap        = "metadata-gap"
)

const (
	willNotStart = "will not start"
	nothingToDo  = "nothing to do"
)

// consequences says what a broker usually does with each code, worst first.
var consequences = []struct{ code, broker string }{
	{interruptedRepair, "starts, and loses no more than it would have before the repair"},
	{damagedRange, "cuts the log here and deletes every later segment, if it checks this one; otherwise consumers fail here"},
	{badOffset, "skips records in silence, deletes every later segment, or will not start"},
	{badRecords, "serves it, and consumers fail here"},
	{unknownFormat, "empties the file and deletes every later segment, or will not start"},
	{checkpointWrong, willNotStart},
	{topicIDWrong, "renames the directory to -stray and serves the partition empty"},
	{metadataGap, willNotStart},
	{kraftSnapshotWrong, "will not start if it loads this snapshot"},
	{foreignDirectory, willNotStart},
	{foreignFile, willNotStart},
	{duplicatePartition, willNotStart},
	{tornTail, "cuts it and keeps no copy"},
	{epochsWrong, willNotStart},
	{ownership, "will not start, or takes the log directory offline, if it cannot read and write the file"},
	{txnIndexWrong, "gives no warning, and read_committed consumers get aborted records"},
	{indexWrong, "skips records in silence when it seeks"},
	{indexMissing, "rebuilds it; without a .index it also cuts the segment at its first bad batch"},
	{indexPadded, "rebuilds it at its next start"},
	{leftover, "removes it at its next start"},
	{snapshotWrong, "removes it and replays the log"},
	{badEpoch, "may record the wrong epoch, and replicas may then truncate to the wrong offset"},
	{offsetOverflow, "splits the segment at its next start"},
	{futureTimestamp, "keeps this segment and all later ones until that time has passed its retention"},
	{openTransaction, "holds read_committed consumers at its first offset until it ends"},
	{offsetGap, "serves the records on both sides"},
}

func rank(code string) int {
	return slices.IndexFunc(consequences, func(c struct{ code, broker string }) bool { return c.code == code })
}

func newFinding(code string, severity Severity, path, message string) *finding {
	return &finding{Finding: Finding{Code: code, Severity: severity, Path: path, Message: message, Broker: consequences[rank(code)].broker, Fix: nothingToDo}}
}

func (f *finding) at(position, length int64) *finding {
	f.Position, f.Length = &position, &length
	return f
}

func (f *finding) broker(does string) *finding {
	f.Broker = does
	return f
}

func (f *finding) fix(advice string) *finding {
	f.Fix = advice
	return f
}

// worstFirst exports findings in the order in which to read them.
func worstFirst(findings []*finding) []Finding {
	out := make([]Finding, len(findings))
	for i, f := range findings {
		out[i] = f.Finding
	}
	order := []Severity{Error, Warning, Note}
	slices.SortStableFunc(out, func(a, b Finding) int {
		return cmp.Or(slices.Index(order, a.Severity)-slices.Index(order, b.Severity), rank(a.Code)-rank(b.Code))
	})
	return out
}

func hasError(findings []Finding) bool { return len(findings) > 0 && findings[0].Severity == Error }
