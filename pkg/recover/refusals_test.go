package recover_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/partition"
	"logtool/pkg/recover"
)

func TestVerifyOfNoPathsFails(t *testing.T) {
	if report, err := recover.Verify(t.Context(), nil, recover.Options{}); err == nil {
		t.Errorf("it gave %+v", report)
	}
}

func TestTruncatingInsideABatchTellsItsBounds(t *testing.T) {
	_, err := recover.TruncateTo(t.Context(), threeBatches(t), 15, recover.Writing{})
	if inside, _ := errors.AsType[*partition.InsideBatchError](err); inside == nil || *inside != (partition.InsideBatchError{Offset: 15, First: 10, Last: 19}) {
		t.Errorf("it gave %v", err)
	}
}

func TestLogStartOfTheLibraryHolds(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "events-0")
	p, err := partition.Open(dir, partition.Config{})
	fixture.Must(t, err)
	for range 10 {
		_, err := p.AppendBatch(t.Context(), []partition.Record{{Value: []byte("paid")}})
		fixture.Must(t, err)
	}
	fixture.Must(t, errors.Join(p.DeleteBefore(t.Context(), 6), p.Shutdown(t.Context())))
	if _, err := recover.TruncateTo(t.Context(), dir, 3, recover.Writing{}); err == nil || !strings.Contains(err.Error(), "below the log start, 6") {
		t.Errorf("it gave %v", err)
	}
}
