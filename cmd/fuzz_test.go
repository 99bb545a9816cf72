package cmd

import (
	"encoding/hex"
	"flag"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

//fuzz:cover logtool/cmd github.com/dustin/go-humanize

// A command line that passes is in its final order, and a --dry-run before any "--"
// is still a flag. No command is run.
func FuzzArguments(f *testing.F) {
	for _, seed := range []string{
		"recover dir --dry-run --undo-dir u", "--tz UTC dump -n 5 - --grep=a -- --json", "help verify", "lookup-ts dir -5", "trim --undo-dir --dry-run", "erase --offset 1 --offset=2 d",
	} {
		f.Add(seed)
	}
	app := newApp(&env{stdout: new(output)})
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line[:min(len(line), 100)], " ")
		got, err := reorder(app, slices.Clone(args))
		if err != nil || !slices.Contains(got, "--") {
			return // refused, or only asking for help
		}
		if again, err := reorder(app, slices.Clone(got)); err != nil || !slices.Equal(again, got) {
			t.Fatalf("%q becomes %q, %v", got, again, err)
		}
		if at := slices.Index(args, "--dry-run"); at >= 0 && !slices.Contains(args[:at], "--") && !slices.Contains(got[:slices.Index(got, "--")], "--dry-run") {
			t.Fatalf("%q would write", got)
		}
	})
}

// given is a command line with one flag.
func given(t *testing.T, name, text string) *flags {
	set := flag.NewFlagSet("", flag.ContinueOnError)
	if name == "offset" || name == "transaction" {
		set.Var(cli.NewStringSlice(text), name, "")
	} else if set.String(name, "", ""); set.Set(name, text) != nil {
		t.Fatal("the flag cannot be set")
	}
	return &flags{Context: cli.NewContext(nil, set, nil)}
}

// A size is refused, or is its number times its unit, but for rounding.
func FuzzSize(f *testing.F) {
	for _, seed := range []string{"4096", " 512MiB", "1.5 gb", "1,5GB", "8EiB", "9223372036854775807", "1e3", "-1", ".5k", "0\vB"} {
		f.Add(seed)
	}
	form := regexp.MustCompile(`^([\d.]+)[\s\v\x85\pZ]*(?:([kmgtpe])(i?))?b?$`)
	f.Fuzz(func(t *testing.T, text string) {
		line := given(t, "rate", text)
		got := *line.size("rate")
		if plain, err := strconv.ParseUint(text, 10, 53); err == nil && (line.err != nil || got != int64(plain)) {
			t.Fatalf("got %d, %v", got, line.err)
		} else if line.err != nil {
			return
		}
		match := form.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
		if match == nil {
			t.Fatalf("it is taken for %d", got)
		}
		exact, _ := new(big.Rat).SetString(match[1])
		for range strings.IndexAny("kmgtpe", match[2]) + 1 {
			exact.Mul(exact, big.NewRat(1000+24*int64(len(match[3])), 1))
		}
		if want, _ := exact.Float64(); got < 0 || float64(got) > want*(1+1e-15) || float64(got) < want*(1-1e-15)-1 {
			t.Fatalf("got %d, want %f", got, want)
		}
	})
}

// The value of a filter is refused, or means the same once it is written plainly.
func FuzzFilters(f *testing.F) {
	readers := []struct {
		name, seed string
		plainly    func(*flags) string
	}{
		{"key-hex", `0x00 FF:\x2a`, func(f *flags) string { return hex.EncodeToString(f.key()) }},
		{"from", " +12", func(f *flags) string { return fmt.Sprint(*f.number("from")) }},
		{"grep", `(a|b))[`, func(f *flags) string { return fmt.Sprint(f.pattern("grep")) }},
		{"shard", "1/4", func(f *flags) string {
			index, count := f.shard()
			return fmt.Sprintf("%d/%d", index, count)
		}},
		{"offset", "1203, 1300-1310", func(f *flags) string {
			var ranges []string
			for _, r := range f.offsetRanges() {
				ranges = append(ranges, fmt.Sprintf("%d-%d", r.First, r.Last))
			}
			return strings.Join(ranges, ",")
		}},
		{"transaction", "7@100=abort", func(f *flags) (text string) {
			all, at := f.transactions()
			for id, ending := range all {
				text += fmt.Sprintf("%d=%s", id, ending)
			}
			for id, endings := range at {
				for offset, ending := range endings {
					text += fmt.Sprintf("%d@%d=%s", id, offset, ending)
				}
			}
			return text
		}},
	}
	for i, r := range readers {
		f.Add(uint8(i), r.seed)
	}
	f.Fuzz(func(t *testing.T, choice uint8, text string) {
		r := readers[int(choice)%len(readers)]
		line := given(t, r.name, text[:min(len(text), 60)])
		plain := r.plainly(line)
		if line.err != nil {
			if !strings.HasPrefix(line.err.Error(), "--"+r.name) {
				t.Fatalf("%q does not name the flag", line.err)
			}
			return
		}
		if line = given(t, r.name, plain); r.plainly(line) != plain || line.err != nil {
			t.Fatalf("%q comes back as %q, %v", plain, r.plainly(line), line.err)
		}
	})
}
