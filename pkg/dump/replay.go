package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"logtool/pkg/dump/internal/payload"
	"logtool/pkg/dump/internal/printer"
	"logtool/pkg/dump/internal/produce"
	"logtool/pkg/dump/internal/replay"
	"logtool/pkg/dump/internal/settings"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/mount"
	"logtool/pkg/segment/segfile"
)

// Replaying says what Replay sends, and where.
type Replaying struct {
	// Select gives the ranges, the filters and Warn. What it says of printing,
	// following, damaged batches and isolation is not used.
	Select          Options
	ReadUncommitted bool // send aborted and open transactions too

	Brokers       []string // HOST:PORT
	CommandConfig string   // the path of a client.properties, if any
	Topic         string   // by default each source's own
	Partition     *int32   // likewise

	RecordRate, ByteRate int64 // the most in a second; 0 for no limit
	DryRun               bool
	SkipDamage           bool // go on behind damage in the source
	SkipRejected         bool // go on behind a record that the cluster rejects

	StateDir string // keeps the places to resume from; by default in the user's cache directory
	Restart  bool   // forget earlier replays into these partitions
	// Progress is told how a partition stands after each batch.
	Progress func(ReplayedPartition)

	schemas *payload.Catalog
}

// Replayed is what Replay did, or in a dry run would do.
type Replayed struct {
	// OK means that the cluster has acknowledged every selected record, and that no
	// damage or open transaction hid any.
	OK         bool                `json:"ok"`
	DryRun     bool                `json:"dry_run"`
	Records    int64               `json:"records"` // in this run
	Bytes      int64               `json:"bytes"`   // of their keys, values and headers
	Earlier    int64               `json:"earlier"` // records that earlier runs sent
	Partitions []ReplayedPartition `json:"partitions"`
}

// ReplayedPartition is the part of that which concerns one partition of the cluster.
// Offsets are the source's.
type ReplayedPartition struct {
	Path        string `json:"path"`
	Topic       string `json:"topic"`
	Partition   int32  `json:"partition"`
	Records     int64  `json:"records"`
	Bytes       int64  `json:"bytes"`
	FirstOffset *int64 `json:"first_offset,omitempty"`
	LastOffset  *int64 `json:"last_offset,omitempty"`
	Earlier     int64  `json:"earlier"`
	Rejected    int64  `json:"rejected"` // records that were skipped, in any run
	Withheld    int64  `json:"withheld"` // records in or behind an open transaction
	Damaged     int64  `json:"damaged"`  // ranges
	// Undecoded means that a filter could not see into some records, for want of their schemas.
	Undecoded bool `json:"undecoded,omitempty"`
	// StoppedAt is the first record that is not acknowledged, if one stopped it.
	StoppedAt *int64 `json:"stopped_at,omitempty"`
}

// Replay produces the records of files, partitions and log directories to a live
// cluster, a partition at a time and in order. The same call again goes on where
// one stopped. It gives no result if a check failed before anything was sent, and
// both a result and an error if it stopped on the way.
func Replay(ctx context.Context, paths []string, replaying Replaying) (*Replayed, error) {
	r := &replaying
	if err := r.complete(); err != nil {
		return nil, err
	}
	client, err := settings.Load(r.CommandConfig)
	if err != nil {
		return nil, err
	}
	routes, err := r.routes(paths)
	if err != nil {
		return nil, err
	}
	if o := &r.Select; o.Schemas != "" && (o.Key != nil || o.Grep != nil) { // only those look at decoded text
		if r.schemas, err = o.openSchemas(ctx, o.Warn); err != nil {
			return nil, err
		}
	}
	targets := make([]checkpoint.Partition, len(routes))
	for i, route := range routes {
		targets[i] = route.to
	}
	cluster, err := produce.Connect(ctx, r.Brokers, client, targets, r.Select.Warn)
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	run := &replay.Run{
		Cluster: cluster, StateDir: r.StateDir, RecordRate: r.RecordRate, ByteRate: r.ByteRate, Warn: r.Select.Warn,
		DryRun: r.DryRun, Restart: r.Restart, SkipDamage: r.SkipDamage, SkipRejected: r.SkipRejected,
	}
	for i, route := range routes {
		if err := route.chooseReplica(ctx, &r.Select); err != nil {
			return nil, err
		}
		err := run.Sender(route.path(), cluster.Partitions[i]).Prepare(func(yield func(*stream.Row) error) error {
			_, err := r.read(ctx, route, 1, func(error) {}, yield)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	result, room := &Replayed{OK: true, DryRun: r.DryRun, Partitions: []ReplayedPartition{}}, *cmp.Or(r.Select.Limit, new(int64(math.MaxInt64)))
	for i := 0; i < len(routes) && room > 0 && err == nil; i++ {
		var p ReplayedPartition
		p, err = r.send(ctx, routes[i], run.Sender(routes[i].path(), cluster.Partitions[i]), room)
		result.Records, result.Bytes, result.Earlier = result.Records+p.Records, result.Bytes+p.Bytes, result.Earlier+p.Earlier
		result.OK = result.OK && err == nil && p.Rejected+p.Withheld+p.Damaged == 0 && !p.Undecoded
		result.Partitions, room = append(result.Partitions, p), room-p.Records-p.Earlier-p.Rejected
	}
	return result, err
}

func (r *Replaying) complete() error {
	o := &r.Select
	o.Format, o.Batches, o.Follow, o.IncludeDamaged, o.Stdin, o.ReadCommitted = JSON, false, false, false, nil, !r.ReadUncommitted
	switch _, err := o.complete(); {
	case err != nil:
		return err
	case len(r.Brokers) == 0 || slices.Contains(r.Brokers, ""):
		return errors.New("--bootstrap-server must name the cluster, as HOST:PORT")
	case r.Topic != "" && !checkpoint.TopicName.MatchString(r.Topic):
		return fmt.Errorf("--topic: %q is not a topic's name", r.Topic)
	case r.RecordRate < 0 || r.ByteRate < 0 || r.Partition != nil && *r.Partition < 0:
		return errors.New("a rate or a partition cannot be negative")
	case r.StateDir != "":
		return mount.RefuseWrite(r.StateDir)
	}
	cache, err := os.UserCacheDir()
	if r.StateDir = filepath.Join(cache, "logtool", "replay"); err != nil {
		return fmt.Errorf("give --state-dir a directory for the place to resume from: %w", err)
	}
	return nil
}

func (r *Replaying) send(ctx context.Context, route *route, s *replay.Sender, room int64) (ReplayedPartition, error) {
	notes := &printer.Output{Warn: r.Select.Warn}
	standing := func() ReplayedPartition {
		p := ReplayedPartition{
			Path: route.path(), Topic: route.to.Topic, Partition: route.to.Number,
			Records: s.Sent, Bytes: s.Bytes, Earlier: s.Earlier, Rejected: s.Rejected, Damaged: notes.Damaged, StoppedAt: s.Stop,
		}
		if s.Sent > 0 {
			p.FirstOffset, p.LastOffset = new(s.First), new(s.Last)
		}
		return p
	}
	if r.Progress != nil {
		s.Progress = func() { r.Progress(standing()) }
	}
	undecoded := false
	withheld, err := r.read(ctx, route, room, func(remark error) {
		undecoded = undecoded || errors.As(remark, new(*stream.UndecodedError))
		if notes.Note(remark); segfile.IsDamage(remark) {
			s.Damage()
		}
	}, func(row *stream.Row) error { return s.Take(ctx, row) })
	err = s.Finish(ctx, err)
	p := standing()
	p.Withheld, p.Undecoded = withheld, undecoded
	return p, err
}

// read lends yield at most room selected records of a route.
func (r *Replaying) read(ctx context.Context, route *route, room int64, note func(error), yield func(*stream.Row) error) (withheld int64, err error) {
	for _, in := range route.from {
		reading := replay.Reading{Query: r.Select.query(stream.DataRecords, in.place, r.schemas), Room: room, Note: note, Yield: func(row *stream.Row) error {
			room--
			return yield(row)
		}}
		if reading.Log, err = in.open(ctx, reading.Query, note); err != nil {
			return withheld, err
		}
		n, err := reading.Read(ctx)
		if withheld += n; err != nil || room == 0 {
			return withheld, err
		}
	}
	return withheld, nil
}
