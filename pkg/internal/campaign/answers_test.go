package campaign

import (
	"regexp"
	"slices"
	"strconv"
)

var (
	transactionQuestion = regexp.MustCompile(`--transaction ((\d+)[\d@]*)=`)
	// It gives an offset of the transaction, and where the gap ends.
	transactionDoubt = regexp.MustCompile(`transaction (?:from|that goes on to) offset (\d+) may have ended in the lost offsets? (?:\d+ to )?(\d+)`)
)

func number(digits string) int64 {
	n, err := strconv.ParseInt(digits, 10, 64)
	must(err)
	return n
}

// answers gives, from what was written, the flags that a report asks for and that were not yet given.
func (d *damage) answers(report string, given []string) (flags []string) {
	doubts := transactionDoubt.FindAllStringSubmatch(report, -1)
	for i, question := range transactionQuestion.FindAllStringSubmatch(report, len(doubts)) {
		ending := "open" // an impostor's has no truth
		b := d.victim.holding(number(doubts[i][1]))
		if all := d.victim.batches; number(doubts[i][1]) < all[0].base { // it began in a deleted segment
			if n := slices.IndexFunc(all, func(b *written) bool { return b.producer == number(question[2]) }); n >= 0 {
				b = all[n]
			}
		}
		if b != nil && b.txn != nil && b.txn.marker >= 0 && b.txn.marker <= number(doubts[i][2]) {
			ending = map[bool]string{true: "abort", false: "commit"}[b.txn.aborted]
		}
		if flag := question[1] + "=" + ending; !slices.Contains(given, flag) && !slices.Contains(flags, flag) {
			flags = append(flags, "--transaction", flag)
		}
	}
	return flags
}
