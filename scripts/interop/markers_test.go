//go:build interop

package interop

import "testing"

// lostMarkers are repairs of what fillTransactions wrote. None may change what a
// read_committed consumer gets of the records that are left.
var lostMarkers = []struct {
	topic string
	apply func(t *testing.T, m *model)
}{
	{"commit-lost", func(t *testing.T, m *model) {
		marker, long := m.marker(t, shortCommit), m.marker(t, longAbort)
		marker.garble(t)
		mend(t, m, "--salvage", "--transaction", decimal(marker.producer)+"=commit", "--transaction", decimal(long.producer)+"=open")
	}},
	{"abort-lost", func(t *testing.T, m *model) {
		m.marker(t, shortAbort).garble(t)
		mend(t, m, "--salvage")
	}},
	{"long-abort-lost", func(t *testing.T, m *model) {
		m.marker(t, longAbort).garble(t)
		mend(t, m, "--salvage")
	}},
	{"abort-and-index-lost", func(t *testing.T, m *model) {
		marker := m.marker(t, longAbort)
		marker.garble(t)
		removeAll(t, m.dir, "*.txnindex")
		run(t, nil, "recover", m.dir, "--salvage").exits(t, 1) // nothing is left to tell how it ended
		mend(t, m, "--salvage", "--transaction", decimal(marker.producer)+"=abort")
	}},
	{"commit-from-replica", func(t *testing.T, m *model) {
		replica := copyOf(t, m.dir)
		m.marker(t, shortCommit).garble(t)
		mend(t, m, "--from-replica", replica)
	}},
	{"truncated-after-abort", func(t *testing.T, m *model) {
		truncate(t, m, m.marker(t, longAbort).last+1)
	}},
}

func TestReadCommittedAfterALostMarker(t *testing.T) {
	n := start(t, t.TempDir(), nil)
	var models []*model
	for _, c := range lostMarkers {
		m := n.create(t, c.topic, nil)
		n.fillTransactions(t, m)
		models = append(models, m)
	}
	check(t, n.Stop(t.Context()))

	for i, c := range lostMarkers {
		t.Run(c.topic, func(t *testing.T) { c.apply(t, models[i]) })
	}
	accepted(t, n.LogDir(), models)
}
