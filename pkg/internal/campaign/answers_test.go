package campaign

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	transactionQuestion = regexp.MustCompile(`--transaction (\d+)=`)
	// Its last number is where the gap ends.
	transactionDoubt = regexp.MustCompile(`transaction from offset (\d+) may have ended in the lost offsets? (?:\d+ to )?(\d+)`)
)

func number(digits string) int64 {
	n, err := strconv.ParseInt(digits, 10, 64)
	must(err)
	return n
}

// answers gives the flags that a report asks for and that were not yet given.
// They are not truthful if a producer stood differently at different gaps, for
// it can be given only one answer.
func (d *damage) answers(report string, given []string) (flags []string, truthful bool) {
	truthful = true
	for _, question := range transactionQuestion.FindAllStringSubmatch(report, -1) {
		if slices.ContainsFunc(slices.Concat(given, flags), func(flag string) bool { return strings.HasPrefix(flag, question[1]+"=") }) {
			continue
		}
		endings := d.endings(number(question[1]), report)
		flags, truthful = append(flags, "--transaction", question[1]+"="+endings[0]), truthful && len(endings) == 1
	}
	return flags, truthful
}

// endings lists the ways that a producer's transactions stood at the ends of the
// gaps that they ran into. Those that a file tells count only if there is no other.
func (d *damage) endings(id int64, report string) []string {
	var open *transaction
	var unknown, known []string
	for _, doubt := range transactionDoubt.FindAllStringSubmatch(report, -1) { // a repair may narrow a gap
		if b := d.victim.holding(number(doubt[1])); b != nil && b.txn != nil && b.producer == id {
			ending, _ := d.ending(b.txn, number(doubt[2]))
			unknown = append(unknown, ending)
		}
	}
	for batches := d.victim.batches; len(batches) > 0; {
		if b := batches[0]; d.untouched(b) {
			if batches = batches[1:]; b.producer == id && b.control {
				open = nil
			} else if b.producer == id {
				open = b.txn
			}
			continue
		}
		n := slices.IndexFunc(batches, d.untouched)
		if n < 0 {
			n = len(batches)
		}
		last := batches[n-1].last
		if batches = batches[n:]; open == nil {
			continue
		}
		ending, told := d.ending(open, last)
		if told || len(batches) == 0 { // at the log's end, no marker is needed
			known = append(known, ending)
		} else {
			unknown = append(unknown, ending)
		}
		if ending != "open" {
			open = nil
		}
	}
	if len(unknown) == 0 {
		return append(known, "open")[:1]
	}
	slices.Sort(unknown)
	return slices.Compact(unknown)
}

// ending is how a transaction stood after an offset, and whether a file tells that.
func (d *damage) ending(txn *transaction, after int64) (ending string, told bool) {
	listed := txn.aborted && d.indexed(d.victim.holding(txn.marker).segment, ".txnindex")
	switch {
	case txn.marker < 0 || txn.marker > after:
		for offset := range d.snapshots() {
			listed = listed || offset > after && (txn.marker < 0 || offset <= txn.marker)
		}
		return "open", listed
	case txn.aborted:
		return "abort", listed
	}
	return "commit", false
}
