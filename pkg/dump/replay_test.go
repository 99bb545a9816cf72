package dump_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"logtool/pkg/dump"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/batch"
)

// A simulated cluster makes the faults here. scripts/interop has a real one judge the rest.
type simulated struct {
	*kfake.Cluster
	t        *testing.T
	how      dump.Replaying
	warnings string
}

func simulate(t *testing.T, options ...kfake.Opt) *simulated {
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(2), kfake.SeedTopics(1, "events"))...)
	fixture.Must(t, err)
	t.Cleanup(cluster.Close)
	s := &simulated{Cluster: cluster, t: t, how: dump.Replaying{Brokers: cluster.ListenAddrs(), StateDir: t.TempDir()}}
	s.how.Select.Warn = func(err error) { s.warnings += err.Error() + "\n" }
	return s
}

// segmentsOf writes events-0, with a segment for each list of batches.
func segmentsOf(t *testing.T, segments ...[]batch.Batch) string {
	dir := filepath.Join(t.TempDir(), "events-0")
	fixture.Must(t, os.Mkdir(dir, 0o755))
	for _, batches := range segments {
		fixture.Write(t, layout.Path(dir, batches[0].BaseOffset, layout.Log), fixture.Encode(t, batches...))
	}
	return dir
}

// tens is batches of ten records, so large that a replay's batch holds three of them.
func tens(from, to int64) (batches []batch.Batch) {
	for ; from < to; from += 10 {
		records := fixture.Records(from, 10)
		for i := range records {
			records[i].Key, records[i].Value = fmt.Append(nil, i%2), make([]byte, 33_000)
		}
		batches = append(batches, batch.New(from, batch.None, records...))
	}
	return batches
}

func (s *simulated) succeeds(ok bool, paths ...string) dump.ReplayedPartition {
	s.t.Helper()
	result, err := dump.Replay(s.t.Context(), paths, s.how)
	if err != nil || result.OK != ok {
		s.t.Fatalf("got %+v, %v\n%s", result, err, s.warnings)
	}
	return result.Partitions[0]
}

func (s *simulated) fails(cause string, paths ...string) {
	s.t.Helper()
	if result, err := dump.Replay(s.t.Context(), paths, s.how); err == nil || !strings.Contains(err.Error(), cause) || result != nil && result.OK {
		s.t.Fatalf("got %+v, %v; want %q", result, err, cause)
	}
}

// stopsEarly interrupts a replay after its first batch, which is offsets 0 to 30 of tens.
func (s *simulated) stopsEarly(paths ...string) {
	s.t.Helper()
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	how := s.how
	how.Progress = func(dump.ReplayedPartition) { cancel() }
	if _, err := dump.Replay(ctx, paths, how); !errors.Is(err, context.Canceled) {
		s.t.Fatal(err)
	}
}

func (s *simulated) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(s.ListenAddrs()...))...)
	fixture.Must(s.t, err)
	s.t.Cleanup(client.Close)
	return client
}

// holds compares the topic with ranges of the source's offsets, which the timestamps tell.
func (s *simulated) holds(bounds ...int64) {
	s.t.Helper()
	var got, want []int64
	for pair := range slices.Chunk(bounds, 2) {
		for offset := pair[0]; offset < pair[1]; offset++ {
			want = append(want, offset)
		}
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	client := s.client(kgo.ConsumeTopics("events"))
	for end := s.PartitionInfo("events", 0).HighWatermark; int64(len(got)) < end && ctx.Err() == nil; {
		client.PollFetches(ctx).EachRecord(func(r *kgo.Record) { got = append(got, r.Timestamp.UnixMilli()-fixture.Epoch) })
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("the topic holds %v, want the ranges %v", got, bounds)
	}
}

func (s *simulated) failProduce(code *kerr.Error, count int) *kfake.FaultHandle {
	return s.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: code, Count: count})
}

func TestReplayRetriesKeepOrderAndSendOnce(t *testing.T) {
	s := simulate(t)
	faults := []func(){
		func() { s.failProduce(kerr.RequestTimedOut, 2) }, // written, but not acknowledged
		func() { fixture.Must(t, s.MoveTopicPartition("events", 0, 1-s.LeaderFor("events", 0))) },
		func() { s.failProduce(kerr.NotEnoughReplicas, 1) },
		func() {
			s.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errors.New("hang up"), true })
		},
		func() { s.failProduce(kerr.MessageTooLarge, 2) }, // as a whole
	}
	s.how.Progress = func(dump.ReplayedPartition) {
		if len(faults) > 0 {
			faults[0]()
			faults = faults[1:]
		}
	}
	s.succeeds(true, segmentsOf(t, tens(0, 200)))
	s.holds(0, 200)
	if strings.Count(s.warnings, "trying again") != 4 {
		t.Error(s.warnings)
	}
}

func TestReplayGivesUpAndResumes(t *testing.T) {
	s, dir := simulate(t), segmentsOf(t, tens(0, 100))
	s.stopsEarly(dir)
	s.how.CommandConfig = filepath.Join(t.TempDir(), "client.properties")
	fixture.Write(t, s.how.CommandConfig, []byte("delivery.timeout.ms=200"))
	fault := s.failProduce(kerr.NotEnoughReplicas, -1)
	s.fails("from offset 31 on are not acknowledged by events-0: NOT_ENOUGH_REPLICAS", dir)
	fault.Remove()
	s.how.CommandConfig = ""
	if p := s.succeeds(true, segmentsOf(t, tens(0, 50), tens(50, 120))); p.Earlier != 31 || p.Records != 89 { // another replica, and a longer one
		t.Errorf("%+v", p)
	}
	s.holds(0, 120)
}

func TestReplayResumesOnlyTheSameRecords(t *testing.T) {
	s, dir := simulate(t), segmentsOf(t, tens(0, 100))
	s.stopsEarly(dir)
	const refusal = "stopped after offsets 0-30"
	plain, forked := s.how, tens(0, 100)
	forked[1].Records[3].Value[7] = 1
	s.fails(refusal, segmentsOf(t, forked))
	for _, other := range []dump.Options{{Key: []byte("0")}, {Key: []byte("1")}, {Key: []byte("none")}, {From: new(int64(50))}, {To: new(int64(20))}, {Limit: new(int64(5))}} {
		s.how.Select = other
		s.fails(refusal, dir)
	}
	s.holds(0, 31)

	// Another cluster, and the topic made anew, have had nothing.
	elsewhere := simulate(t, kfake.ClusterID("elsewhere"))
	elsewhere.how.StateDir = plain.StateDir
	elsewhere.succeeds(true, dir)
	fixture.Must(t, errors.Join(elsewhere.DeleteTopic("events"), elsewhere.CreateTopic("events", 1, nil)))
	elsewhere.succeeds(true, dir)
	elsewhere.holds(0, 100)

	s.how = plain
	s.how.DryRun, s.how.Restart = true, true
	s.succeeds(true, dir)
	s.how = plain
	s.succeeds(true, dir)
	s.succeeds(true, dir)
	s.holds(0, 100)

	s.how.Select.From = new(int64(98))
	if s.succeeds(true, dir); !strings.Contains(s.warnings, "comes twice") {
		t.Error(s.warnings)
	}
	s.how.Restart = true
	s.succeeds(true, dir)
	s.holds(0, 100, 98, 100, 98, 100)
}

func TestReplayDoesNotResumeOverALoss(t *testing.T) {
	s, dir := simulate(t), segmentsOf(t, tens(0, 100))
	s.stopsEarly(dir)
	mark := fixture.Glob(t, s.how.StateDir, "*/*.json")[0]
	sound := string(fixture.Read(t, mark))
	fixture.Write(t, mark, []byte(sound[:40]))
	s.fails(mark+": is damaged", dir)
	fixture.Write(t, mark, []byte(strings.Replace(sound, `"target_end":31`, `"target_end":32`, 1)))
	s.fails("has lost records", dir)

	fixture.Write(t, mark, []byte(sound))
	s.failProduce(kerr.OutOfOrderSequenceNumber, 1)
	s.fails("has lost records", dir)
	s.fails("has lost records", dir)
	s.how.Restart = true
	s.succeeds(true, dir)
	s.holds(0, 31, 0, 100)

	s.how.Restart = false
	fixture.Must(t, s.DeleteRecords("events", 0, 40))
	if s.succeeds(true, dir); !strings.Contains(s.warnings, "has since deleted") {
		t.Error(s.warnings)
	}
}

// Marks are stored, so the digest of given records is fixed.
func TestReplayMarksStayTheSame(t *testing.T) {
	s := simulate(t)
	s.succeeds(true, segmentsOf(t, tens(0, 10)))
	const want = `{"version":1,"name":"10768821388115849033","records":10,"rejected":0,"digest":"18003084227834295665","first_offset":0,"last_offset":9,`
	if got := string(fixture.Read(t, fixture.Glob(t, s.how.StateDir, "*/*.json")[0])); !strings.HasPrefix(got, want) {
		t.Error(got)
	}
}

func TestReplayChecksBeforeItSends(t *testing.T) {
	s, clean := simulate(t), filepath.Join(fixture.Root(), "clean")
	dir := segmentsOf(t, tens(0, 10))
	lone := filepath.Join(t.TempDir(), "saved.log")
	fixture.Write(t, lone, fixture.Encode(t, tens(0, 10)...))
	s.fails("no topic orders", dir, filepath.Join(clean, "orders-0"))
	s.fails("internal topic", dir, filepath.Join(clean, "__consumer_offsets-0"))
	s.fails("holds no records", dir, filepath.Join(clean, "orders-0", "leader-epoch-checkpoint"))
	s.fails("--topic and --partition", lone)
	s.fails("not a stream", "-")
	s.fails("would both go", dir, layout.Path(dir, 0, layout.Log))
	s.how.Topic = "events"
	s.fails("would both go", dir, filepath.Join(clean, "orders-0"))
	s.fails("too few partitions", dir, filepath.Join(clean, "orders-1"))
	state := s.how.StateDir
	s.how.StateDir = lone
	s.fails(lone, dir)
	s.holds()
	if topics, err := kadm.NewClient(s.client()).ListTopics(t.Context()); err != nil || len(topics) != 1 {
		t.Error(topics, err)
	}
	s.how.StateDir, s.how.Partition = state, new(int32(0))
	s.succeeds(true, lone)
	s.holds(0, 10)

	closed, err := net.Listen("tcp", "127.0.0.1:0")
	fixture.Must(t, err)
	fixture.Must(t, closed.Close())
	s.how.Brokers = []string{closed.Addr().String()}
	s.fails("cannot connect to "+s.how.Brokers[0], dir)
}
