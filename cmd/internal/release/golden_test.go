package release

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var (
	correct = flag.String("correct", "", "rewrite the corrections of these states, separated by commas, from this build")
	reason  = flag.String("reason", "", "with -correct: why the release's result was wrong, in one line")
)

func (s state) goldenFile() string { return filepath.Join(goldenDir, s.name+".txt") }

func byCommand(entries []entry, state string) map[string]entry {
	found := map[string]entry{}
	for _, e := range entries {
		for _, command := range e.commands {
			if e.state == state {
				found[command] = e
			}
		}
	}
	return found
}

func TestGoldens(t *testing.T) {
	switch {
	case *recorder != "":
		record(t)
		return
	case *correct != "":
		rewriteCorrections(t)
	}
	p, corrections := readPhrases(t), parse(t, string(read(t, correctionsFile)))
	for _, s := range states {
		t.Run(s.name, func(t *testing.T) {
			golden, corrected := s.golden(t, p), byCommand(corrections, s.name)
			for _, step := range s.play(t) {
				want, ok := corrected[step.command]
				if !ok {
					want, ok = golden[step.command]
				}
				if !ok {
					t.Errorf("%s: no result is recorded", step.command)
				} else if list := differences(step.result, want.result); list != nil {
					t.Errorf("%s: %d differences\n  %s", step.command, len(list), strings.Join(list[:min(len(list), 6)], "\n  "))
				}
			}
			for command := range golden {
				if !strings.Contains(command, then) && !slices.Contains(everywhere, command) && !slices.Contains(s.more, command) {
					t.Errorf("%s: recorded, but no longer run", command)
				}
			}
		})
	}
	if files := readTree(t, goldenDir); len(files) != len(states) {
		t.Errorf("%d states are recorded, and %d are run", len(files), len(states))
	}
}

func (s state) golden(t *testing.T, p phrases) map[string]entry {
	return byCommand(parse(t, p.restore(string(read(t, s.goldenFile())))), "")
}

// record writes what the release's binary does.
func record(t *testing.T) {
	must(t, os.MkdirAll(goldenDir, 0o755))
	p := readPhrases(t)
	played := 0
	fresh := phrases{}
	for _, s := range states {
		t.Run(s.name, func(t *testing.T) {
			var entries []entry
			places := map[string]int{}
			for _, step := range s.play(t) {
				e := entry{result: step.kept()}
				key := format([]entry{e})
				if _, ok := places[key]; !ok {
					places[key], entries = len(entries), append(entries, e)
				}
				entries[places[key]].commands = append(entries[places[key]].commands, step.command)
			}
			write(t, s.goldenFile(), fresh.shorten(format(entries)))
			played++
		})
	}
	if played < len(states) { // the others still need theirs
		maps.Copy(fresh, p)
	}
	write(t, phrasesFile, fresh.String())
}

// rewriteCorrections stores each result of the named states that departs from
// the release's. A correction that still holds keeps its reason.
func rewriteCorrections(t *testing.T) {
	if *reason == "" || strings.Contains(*reason, "\n") {
		t.Fatal("-correct needs a -reason of one line")
	}
	p, all := readPhrases(t), parse(t, string(read(t, correctionsFile)))
	for name := range strings.SplitSeq(*correct, ",") {
		i := slices.IndexFunc(states, func(s state) bool { return s.name == name })
		if i < 0 {
			t.Fatalf("-correct: no state is called %q", name)
		}
		t.Run(name, func(t *testing.T) {
			golden, old := states[i].golden(t, p), byCommand(all, name)
			all = slices.DeleteFunc(all, func(e entry) bool { return e.state == name })
			for _, step := range states[i].play(t) {
				if e, ok := golden[step.command]; ok && differences(step.result, e.result) == nil {
					continue
				}
				e, ok := old[step.command]
				if !ok || differences(step.result, e.result) != nil {
					e = entry{state: name, reason: *reason, result: step.kept()}
				}
				e.commands = []string{step.command}
				all = append(all, e)
			}
		})
	}
	slices.SortStableFunc(all, func(a, b entry) int { return strings.Compare(a.state, b.state) })
	write(t, correctionsFile, format(all))
}
