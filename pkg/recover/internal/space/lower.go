package space

import (
	"fmt"
	"strconv"
)

// lowering is the command that lowers a limit, and what that deletes. Both may be "".
type lowering struct{ fix, deletes string }

func (x *explainer) addLimit(code string, bytes int64, l lowering, format string, args ...any) {
	if bytes > 0 {
		x.usage.Reasons = append(x.usage.Reasons, Reason{code, bytes, fmt.Sprintf(format, args...), l.fix, l.deletes})
	}
}

// shorter halves retention.ms until that frees something. If no time will do, it tries a size.
func (x *explainer) shorter(kept []segment, l limits) lowering {
	for n := l.millis / 2; n >= minute; n /= 2 {
		if freed := x.frees(kept, limits{n, l.bytes}); freed > 0 {
			return lowering{x.policy.alter(retentionMs.name, strconv.FormatInt(n, 10)), fmt.Sprintf("A limit of %s for the whole topic would delete %s here", span(n), size(freed))}
		}
	}
	if l.bytes >= 0 { // that has its own reason
		return lowering{}
	}
	return x.smaller(kept, l)
}

// smaller is the same for retention.bytes.
func (x *explainer) smaller(kept []segment, l limits) lowering {
	n := sizeOf(kept)
	if l.bytes >= 0 {
		n = min(n, l.bytes)
	}
	for n /= 2; n > 0; n /= 2 {
		if freed := x.frees(kept, limits{l.millis, n}); freed > 0 {
			return lowering{x.policy.alter(retentionBytes.name, strconv.FormatInt(n, 10)), fmt.Sprintf("A limit of %s for each of the topic's partitions would delete %s here", size(n), size(freed))}
		}
	}
	return lowering{}
}

// frees is what other limits would delete. It is 0 for those that are not to be
// advised: that would empty the partition, or take from one of Kafka's own.
func (x *explainer) frees(kept []segment, l limits) int64 {
	if left := sizeOf(x.kept(kept, l)); left > 0 && !x.Internal() {
		return sizeOf(kept) - left
	}
	return 0
}
