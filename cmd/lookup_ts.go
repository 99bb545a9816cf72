package cmd

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/cmd/internal/when"
	"logtool/pkg/partition"
)

func lookupCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "lookup-ts", ArgsUsage: "PATH TIME", Usage: "find the first record at or after a time",
		Description: `Gives a broker's ListOffsets answer. TIME is max, earliest, latest, or
` + strings.Replace(when.Forms, " '[2026", "\n'[2026", 1) + `.

  logtool lookup-ts orders-0 '2026-03-01 14:05' --tz Europe/Berlin
  logtool lookup-ts orders-0 '[2026-03-01 14:05:09,123]'
  logtool lookup-ts /var/lib/kafka latest --json`,
		Flags:  withCommon(switchFlag("scan", "do not go by the indexes"), maxBatchFlag(), allFlag()),
		Action: e.action(e.lookup),
	}
}

// located is a lookup's JSON. Without an answer it has only a null offset.
type located struct {
	Topic     string `json:"topic,omitempty"`
	Partition *int32 `json:"partition,omitempty"`
	Offset    *int64 `json:"offset"`
	Timestamp *int64 `json:"timestamp,omitempty"`
	Segment   string `json:"segment,omitempty"`
	Position  *int64 `json:"position,omitempty"`
	name      string
}

// partitions is the JSON of a command that has a row for each.
type partitions[T any] struct {
	Partitions []T `json:"partitions"`
}

func (e *env) lookup(f *flags) error {
	operands, limit := f.operands(2, 2), f.limit("max-batch-bytes")
	find := e.finder(f, operands[1])
	if f.err != nil {
		return f.err
	}
	views, many, err := partition.OpenViews(operands[0])
	var crossed []error
	rows, found := []located{}, false
	for _, view := range views {
		view.MaxBatchBytes = limit
		at, findErr := find(view)
		if err = errors.Join(err, findErr); findErr != nil {
			continue
		}
		for _, damage := range at.Damage {
			crossed = append(crossed, fmt.Errorf("the lookup crossed damage, in which a better answer may be lost: %w", damage))
		}
		row := located{name: filepath.Base(view.Path)}
		if many {
			row.Topic, row.Partition = view.Topic, &view.Partition
		}
		if at.Found {
			row.Offset, row.Timestamp, row.Segment, row.Position = &at.Offset, &at.Timestamp, at.Segment, &at.Position
		}
		rows, found = append(rows, row), found || at.Found
	}
	e.warnOf(crossed)
	if many {
		show(e, partitions[located]{rows}, func(r report.Report) { printLocations(r, rows) })
	} else if err == nil {
		show(e, rows[0], func(r report.Report) { printLocation(r, rows[0]) })
	}
	return verdict(found && len(crossed) == 0, err)
}

func (e *env) finder(f *flags, text string) func(*partition.View) (partition.Location, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "earliest":
		return func(v *partition.View) (partition.Location, error) { return v.Start(e.ctx) }
	case "latest":
		return func(v *partition.View) (partition.Location, error) { return v.End(e.ctx) }
	case "max":
		return func(v *partition.View) (partition.Location, error) {
			return v.OffsetOfMaxTimestamp(e.ctx, f.Bool("scan"))
		}
	}
	millis := f.parseTime("", text)
	return func(v *partition.View) (partition.Location, error) {
		return v.OffsetForTimestamp(e.ctx, millis, f.Bool("scan"))
	}
}

const preciseTime = "2006-01-02 15:04:05.000"

func printLocation(r report.Report, at located) {
	if at.Offset == nil {
		r.Line("No record is at or after that time.")
		return
	}
	r.Line("offset     ", fmt.Sprint(*at.Offset))
	if *at.Timestamp >= 0 {
		r.Line("timestamp  ", fmt.Sprint(*at.Timestamp), " (", r.Time(*at.Timestamp, preciseTime+" MST"), ")")
	}
	r.Line("segment    ", r.Paint(at.Segment))
	r.Line("position   ", fmt.Sprint(*at.Position))
}

func printLocations(r report.Report, all []located) {
	var rows [][]string
	for _, at := range all {
		if at.Offset == nil {
			rows = append(rows, []string{r.Paint(at.name), "none", "-", "-"})
		} else {
			rows = append(rows, []string{r.Paint(at.name), fmt.Sprint(*at.Offset), r.Time(*at.Timestamp, preciseTime), r.Paint(at.Segment)})
		}
	}
	r.Rows("partition", []string{"PARTITION", ">OFFSET", "TIME (" + r.Zone.String() + ")", "SEGMENT"}, rows)
}
