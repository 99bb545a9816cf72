package space

import (
	"fmt"
	"slices"

	"logtool/pkg/recover/internal/say"
)

// explainFuture tells of the first segment with a record from the future, and gives
// those before it. Negative limits are not known.
func (x *explainer) explainFuture(kept []segment, l limits) (before []segment) {
	i := slices.IndexFunc(kept, func(s segment) bool { return s.MaxTimestamp > x.Now+hour })
	if i < 0 {
		return kept
	}
	s, held := kept[i], sizeOf(kept[i:])
	what := fmt.Sprintf("a record in segment %d is stamped %s, which keeps that segment and all after it from expiring", s.Base, say.Time(s.MaxTimestamp))
	// A later segment that has expired shows that this one is old too.
	next := slices.IndexFunc(kept[i:], func(s segment) bool { return s.MaxTimestamp <= x.Now+hour })
	switch {
	case l.millis < 0 || x.Internal():
		x.add(futureTimestamp, held, "", "%s", what)
	case i == 0 && next > 0 && x.Now-kept[next].newest > l.millis:
		end := kept[next].Base
		request := fmt.Sprintf(`{"version":1,"partitions":[{"topic":%q,"partition":%d,"offset":%d}]}`, x.Topic, x.Number, end)
		x.add(futureTimestamp, held, "echo "+say.Quote(request)+" | kafka-delete-records.sh --bootstrap-server HOST:PORT --offset-json-file /dev/stdin",
			"%s. What follows it has expired; to delete the records before offset %d, and so let %s go", what, end, size(held-sizeOf(x.kept(kept[next:], l))))
	default:
		x.addLimit(futureTimestamp, held, x.smaller(kept, l), "%s. Mend the producer's clock", what)
	}
	return kept[:i]
}
