package cmd

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/when"
	"logtool/pkg/recover"
	"logtool/pkg/segment/batch"
)

// flags reads a command's flags. It remembers its first error, so that a command
// checks once.
type flags struct {
	*cli.Context
	env *env
	err error
}

func (f *flags) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

// operands checks their number; most is −1 for any.
func (f *flags) operands(least, most int) []string {
	list := f.Args().Slice()
	usage := fmt.Sprintf("usage: logtool %s %s", f.Command.Name, f.Command.ArgsUsage)
	if len(list) < least {
		f.fail("an operand is missing; %s", usage)
	} else if most >= 0 && len(list) > most {
		f.fail("%q is one operand too many; %s", list[most], usage)
	}
	for _, operand := range list {
		if operand == "" {
			f.fail("an operand is empty; %s", usage)
		}
	}
	return append(list, make([]string, max(least-len(list), 0))...)
}

// path reads a flag whose emptiness, as from an unset variable, must not pass for its absence.
func (f *flags) path(name string) string {
	if f.IsSet(name) && f.String(name) == "" {
		f.fail("--%s is empty", name)
	}
	return f.String(name)
}

func (f *flags) oneOf(names ...string) {
	var given []string
	for _, name := range names {
		if f.IsSet(name) {
			given = append(given, "--"+name)
		}
	}
	if len(given) > 1 {
		f.fail("%s do not go together", strings.Join(given, " and "))
	}
}

// number reads a decimal number that is not negative; nil if it is not given.
func (f *flags) number(name string) *int64 {
	if !f.IsSet(name) {
		return nil
	}
	n, err := strconv.ParseInt(strings.TrimSpace(f.String(name)), 10, 64)
	if err != nil || n < 0 && (name != "producer-id" || n != -1) {
		f.fail("--%s: %q is not a decimal number of 0 or more", name, f.String(name))
	}
	return &n
}

// size reads a number of bytes; nil if it is not given.
func (f *flags) size(name string) *int64 {
	if !f.IsSet(name) {
		return nil
	}
	n, err := humanize.ParseBytes(strings.TrimSpace(f.String(name)))
	if err != nil || n > math.MaxInt64 || strings.Contains(f.String(name), ",") { // 1,5GB is not 15GB
		f.fail("--%s: %q is not a size such as 512MiB, 1GB or 4096", name, f.String(name))
	}
	return new(int64(n))
}

// positive is 0, which stands for the default, only if the flag is not given.
func (f *flags) positive(name string, value *int64) int64 {
	if value == nil {
		return 0
	}
	if *value == 0 {
		f.fail("--%s must be above 0", name)
	}
	return *value
}

func (f *flags) limit(name string) int64 { return f.positive(name, f.size(name)) }

// interval reads --index-interval-bytes, for which 0 and 1 index the same batches.
func (f *flags) interval() int64 {
	if n := f.size("index-interval-bytes"); n != nil {
		return max(*n, 1)
	}
	return 0
}

func (f *flags) time(name string) *int64 {
	if !f.IsSet(name) {
		return nil
	}
	return new(f.parseTime("--"+name+": ", f.String(name)))
}

func (f *flags) parseTime(lead, text string) int64 {
	millis, warning, err := when.Parse(text, f.env.zone, time.Now())
	if err != nil {
		f.fail("%s%w", lead, err)
	} else if warning != "" {
		f.env.warn(fmt.Errorf("%s%s", lead, warning))
	}
	return millis
}

// headers reads K=V pairs. With bare set, a K alone has a nil value.
func (f *flags) headers(bare bool) (headers []batch.RecordHeader) {
	for _, pair := range f.StringSlice("header") {
		key, value, found := strings.Cut(pair, "=")
		h := batch.RecordHeader{Key: []byte(key)}
		if found {
			h.Value = []byte(value)
		} else if !bare {
			f.fail("--header: %q is not KEY=VALUE", pair)
		}
		headers = append(headers, h)
	}
	return headers
}

func (f *flags) checking() recover.Options {
	f.oneOf("quick", "deep")
	o := recover.Options{
		Jobs: int(min(f.positive("jobs", f.number("jobs")), 256)), Rate: f.limit("rate"),
		MaxBatchBytes: f.limit("max-batch-bytes"), MetadataDir: f.path("metadata"), Progress: f.env.progress(),
	}
	if f.Bool("quick") {
		o.Depth = recover.Quick
	} else if f.Bool("deep") {
		o.Depth = recover.Deep
	}
	return o
}

func (f *flags) writing() recover.Writing {
	risks, err := recover.ParseRisks(strings.FieldsFunc(strings.Join(f.StringSlice("allow"), ","), func(r rune) bool { return r == ',' || r == ' ' })...)
	if err != nil {
		f.fail("--allow: %w", err)
	}
	return recover.Writing{DryRun: f.Bool("dry-run"), Allow: risks, Force: f.Bool("force"), UndoDir: f.path("undo-dir"), NoUndo: f.Bool("no-undo")}
}
