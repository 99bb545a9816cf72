package mend

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
)

const (
	// StillOpen is the ending of a transaction that had none.
	StillOpen batch.ControlType = -1
	// maxQuestions is how many producers one refusal names, and how many ranges for each.
	maxQuestions = 50
)

// Endings is what a user says of how transactions stood at the ends of lost ranges.
type Endings struct {
	// All is by producer, for each range of which At says nothing.
	All map[int64]batch.ControlType
	// At is by producer, and then by any offset of a range.
	At map[int64]map[int64]batch.ControlType
}

func (e Endings) of(producer int64, l *lostRange) (batch.ControlType, bool) {
	for _, offset := range slices.Sorted(maps.Keys(e.At[producer])) {
		if l.first <= offset && offset <= l.last {
			return e.At[producer][offset], true
		}
	}
	ending, told := e.All[producer]
	return ending, told
}

// question is a transaction that may have ended in a range.
type question struct {
	txn         derive.Transaction
	first, last int64
}

// questions is what only a user can settle.
type questions struct {
	told    Endings
	asked   map[int64][]question // by producer
	unnamed map[int64]bool       // producers past the limit
}

func newQuestions(told Endings) *questions {
	return &questions{told, map[int64][]question{}, map[int64]bool{}}
}

// ask reports whether there is room for more about the producer.
func (q *questions) ask(txn derive.Transaction, l *lostRange) bool {
	id := txn.ProducerID
	if q.asked[id] == nil && len(q.asked) == maxQuestions {
		q.unnamed[id] = true
		return false
	}
	q.asked[id] = append(q.asked[id], question{txn, l.first, l.last})
	return len(q.asked[id]) < maxQuestions
}

// open reports whether a producer's later ranges can still be asked about.
func (q *questions) open(producer int64) bool {
	return !q.unnamed[producer] && len(q.asked[producer]) < maxQuestions
}

// words names the range in a flag wherever a producer has more than one.
func (q *questions) words() (why, flags string) {
	var reasons, answers []string
	for _, id := range slices.Sorted(maps.Keys(q.asked)) {
		for _, a := range q.asked[id] {
			which, flag := fmt.Sprint("from offset ", a.txn.FirstOffset), fmt.Sprint(id)
			if len(q.asked[id]) > 1 || len(q.told.At[id]) > 0 {
				which, flag = fmt.Sprint("that goes on to offset ", a.txn.LastOffset), fmt.Sprintf("%d@%d", id, a.first)
			}
			reasons = append(reasons, fmt.Sprintf("producer %d's transaction %s may have ended in the lost %s", id, which, say.Offsets(a.first, a.last)))
			answers = append(answers, "--transaction "+flag+"=commit|abort|open")
		}
	}
	if why = strings.Join(reasons, "; "); len(q.unnamed) > 0 {
		why += fmt.Sprintf(", as may those of %d more producers", len(q.unnamed))
	}
	return why, strings.Join(answers, " ")
}
