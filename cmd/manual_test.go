package cmd_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"logtool/cmd"
	"logtool/pkg/recover"
)

// docs/development.md gives the conventions by which these tests read the manual.

var (
	manualBlock = regexp.MustCompile("(?ms)^(?:<!-- ([^\n]*) -->\n)?```(\\w*)\n(.*?)^```$")
	manualCall  = regexp.MustCompile(`(?m)(?:^|[ "\x60])logtool ([a-z][a-z-]*)( [^|#\x60\n]*)?`)
	manualFlag  = regexp.MustCompile("(?:^|[ `])(--[a-z][a-z-]*|-[a-z]\\b)")
	manualExit  = regexp.MustCompile(`# exit (\d)$`)
)

// manualStates are the directories that an example may be given: a fixture, and
// perhaps a change to one of its files.
var manualStates = map[string]struct {
	fixture, file string
	change        func([]byte) []byte
}{
	"":                {fixture: "clean"},
	"crashed":         {fixture: "crashed"},
	"killed":          {fixture: "killed"},
	"flipped":         {"clean", "orders-0/00000000000000000197.log", func(b []byte) []byte { b[9000] ^= 1; return b }},
	"zero-tail":       {"clean", "orders-0/00000000000000000775.log", func(b []byte) []byte { return append(b, make([]byte, 4096)...) }},
	"zero-checkpoint": {"clean", "recovery-point-offset-checkpoint", func(b []byte) []byte { clear(b); return b }},
	"no-topic-id":     {"clean", "orders-0/partition.metadata", func([]byte) []byte { return nil }},
	"lost-segment":    {"clean", "orders-0/00000000000000000197.log", func([]byte) []byte { return []byte{} }},
	"power-cut":       {"workloads", "stopped.1/s674-delete-v2-0/00000000000000000414.log", func(b []byte) []byte { return b[:len(b)/2] }},
	"stray":           {fixture: "clean"},
	"no-meta":         {"clean", "meta.properties", func([]byte) []byte { return nil }},
}

// manualSSH stands in for ssh: every host is the replica.
const manualSSH = `ssh() { shift; (cd ../replica && bash -c "$*"); }` + "\n"

// TestMain has put this build of logtool first on the PATH.
func TestManualExamples(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil || filepath.Separator != '/' {
		t.Skip("the examples need bash")
	}
	for _, page := range manualPages(t) {
		for i, block := range manualBlock.FindAllStringSubmatch(manualText(t, page), -1) {
			note, kind, body := block[1], block[2], block[3]
			if kind != "sh" && kind != "console" || note == "not run" || len(manualCalls(t, body)) == 0 {
				continue
			}
			t.Run(fmt.Sprintf("%s/%d", filepath.Base(page), i+1), func(t *testing.T) {
				t.Parallel()
				if _, err := exec.LookPath("jq"); err != nil && strings.Contains(body, "jq ") {
					t.Skip("this example needs jq")
				}
				if regexp.MustCompile(`\s/\w`).MatchString(strings.ReplaceAll(body, "/dev/null", "")) {
					t.Fatal("an absolute path would lead out of the test's directory")
				}
				for state := range strings.SplitSeq(strings.TrimPrefix(note, "given: "), ", ") {
					t.Logf("given %q", state)
					dir := manualDirectory(t, state, strings.Contains(body, "replica") || strings.Contains(body, "ssh "))
					for _, example := range manualExamples(body, kind == "console") {
						example.run(t, dir)
					}
				}
			})
		}
	}
}

type manualExample struct{ command, output string }

// manualExamples splits a block into commands. An indented line or a "done"
// continues one.
func manualExamples(body string, console bool) (examples []manualExample) {
	for line := range strings.Lines(body) {
		command, prompted := strings.CutPrefix(line, "$ ")
		switch last := len(examples) - 1; {
		case last >= 0 && console && !prompted:
			examples[last].output += line
		case last >= 0 && (line[0] == ' ' || strings.HasPrefix(line, "done")):
			examples[last].command += line
		case line[0] != '#' && line[0] != '\n':
			examples = append(examples, manualExample{command: command})
		}
	}
	return examples
}

func (e manualExample) run(t *testing.T, dir string) {
	want := 0
	if stated := manualExit.FindStringSubmatch(strings.TrimSpace(e.command)); stated != nil {
		want, _ = strconv.Atoi(stated[1]) // one digit
	}
	shell := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", manualSSH+e.command)
	shell.Dir = dir
	shell.Env = append(os.Environ(), "LOGS=.")
	out, err := shell.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		t.Fatal(err)
	}
	if got := shell.ProcessState.ExitCode(); got != want {
		t.Fatalf("%sexit %d, want %d:\n%s", e.command, got, want, out)
	}
	// A terminal breaks lines where a pipe does not.
	if e.output != "" && !slices.Equal(strings.Fields(string(out)), strings.Fields(e.output)) {
		t.Fatalf("%sprints:\n%s\nbut the page shows:\n%s", e.command, out, e.output)
	}
}

func manualDirectory(t *testing.T, name string, withReplica bool) string {
	state, known := manualStates[name]
	if !known {
		t.Fatalf("no state is named %q", name)
	}
	root := t.TempDir()
	dir := filepath.Join(root, "logs")
	err := os.CopyFS(dir, os.DirFS("../testdata/"+state.fixture))
	if withReplica {
		err = errors.Join(err, os.CopyFS(filepath.Join(root, "replica"), os.DirFS("../testdata/clean")))
	}
	if name == "stray" {
		err = errors.Join(err, os.CopyFS(filepath.Join(dir, "empty-0.5d1c0e5b9a2d4c6e8f10a3b5c7d9e1f2-stray"), os.DirFS("../testdata/clean/txn-0")))
	}
	if path := filepath.Join(dir, state.file); state.change != nil {
		err = errors.Join(err, os.WriteFile(path, state.change([]byte(manualText(t, path))), 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestManualListsEveryFlag(t *testing.T) {
	common := manualSections(t, "commands")["Every command"]
	bodies := map[string]string{}
	for _, job := range manualJobs(t) {
		for _, command := range job.commands {
			bodies[command] = manualSections(t, job.page)[command]
		}
	}
	bodies["kafka-dump-log"] = manualText(t, "../docs/kafka-dump-log.md")

	shared := manualMatches(manualFlag, manualFirstCells(manualSections(t, "commands")["Shared flags"], "`-"))
	var taken []string
	for command, body := range bodies {
		flags := manualFlags(t, command)
		listed := append(manualMatches(manualFlag, manualFirstCells(body, "`-")), "--help", "-h")
		if command != "completion" && command != "kafka-dump-log" {
			listed = append(listed, manualMatches(manualFlag, manualFirstCells(common, "`-"))...)
			for _, flag := range shared {
				if slices.Contains(flags, flag) {
					listed, taken = append(listed, flag), append(taken, flag)
				}
			}
		}
		manualSameSet(t, "the help of "+command, flags, listed)
	}
	manualSameSet(t, "the help of any command", taken, shared)
}

func TestManualAndHelpHaveTheSameJobs(t *testing.T) {
	jobs := manualJobs(t)
	var pages []string
	for _, job := range jobs {
		pages = append(pages, job.page)
	}
	if want := []string{"look", "repair", "rescue", "move", "commands"}; !slices.Equal(pages, want) {
		t.Fatalf("the help's jobs are %v, want %v", pages, want)
	}
	for _, job := range jobs[:4] {
		manualSameSet(t, "the help's job "+job.page, job.commands, slices.Collect(maps.Keys(manualSections(t, job.page))))
	}
}

// manualSections gives the text under each second-level heading of a page.
func manualSections(t *testing.T, page string) map[string]string {
	sections := map[string]string{}
	for _, section := range strings.Split(manualText(t, "../docs/"+page+".md"), "\n## ")[1:] {
		title, body, _ := strings.Cut(section, "\n")
		sections[title] = body
	}
	return sections
}

// This reaches the prose, and the examples that are not run.
func TestManualUsesRealFlags(t *testing.T) {
	for _, page := range manualPages(t) {
		for _, call := range manualCalls(t, manualText(t, page)) {
			for _, flag := range manualMatches(manualFlag, call[2]) {
				if !slices.Contains(manualFlags(t, call[1]), flag) {
					t.Errorf("%s: %s has no flag %s", page, call[1], flag)
				}
			}
		}
	}
}

func TestManualListsEveryFinding(t *testing.T) {
	manualSameSet(t, "recover.Codes", recover.Codes(),
		manualMatches(regexp.MustCompile("`([a-z][a-z-]+)` \n"), manualFirstCells(manualText(t, "../docs/findings.md"), "`")))
}

func TestManualLinksResolve(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([^):]+)\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, page := range manualPages(t) {
		for _, target := range manualMatches(link, manualBlock.ReplaceAllString(manualText(t, page), "")) {
			name, anchor, _ := strings.Cut(target, "#")
			path := page
			if name != "" {
				path = filepath.Join(filepath.Dir(page), name)
			}
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.ContainsFunc(manualMatches(heading, manualText(t, path)), func(title string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: no heading matches %s", page, target)
			}
		}
		if name := filepath.Base(page); name != "README.md" && !strings.Contains(manualText(t, "../README.md"), "(docs/"+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
}

func manualPages(t *testing.T) []string {
	pages, err := filepath.Glob("../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	return append(pages, "../README.md")
}

func manualText(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func manualHelp(t *testing.T, args ...string) string {
	var out bytes.Buffer
	if exit := cmd.Run(append(args, "--help"), nil, &out, io.Discard); exit != 0 {
		t.Fatalf("%v --help: exit %d", args, exit)
	}
	return out.String()
}

// manualJob is a group of commands in the help, and the page that describes them.
type manualJob struct {
	page     string
	commands []string
}

func manualJobs(t *testing.T) (jobs []manualJob) {
	command := regexp.MustCompile(`(?m)^ +([a-z-]+)  `)
	for _, group := range regexp.MustCompile(`(?m)^([A-Z ]+): .*\n((?: .*\n)+)`).FindAllStringSubmatch(manualHelp(t), -1) {
		page := strings.Replace(strings.ToLower(group[1]), "set up", "commands", 1)
		jobs = append(jobs, manualJob{page, manualMatches(command, group[2])})
	}
	return jobs
}

func manualCommands(t *testing.T) (commands []string) {
	for _, job := range manualJobs(t) {
		commands = append(commands, job.commands...)
	}
	return commands
}

func manualFlags(t *testing.T, command string) []string {
	parts := regexp.MustCompile(`(?m)^(?:OPTIONS|Flags):$`).Split(manualHelp(t, command), 2)
	if len(parts) != 2 {
		t.Fatalf("%s --help lists no flags", command)
	}
	section, _, _ := strings.Cut(parts[1], "\n\n")
	names := manualMatches(regexp.MustCompile(`(?m)^ +(-.*?)(?:  |$)`), section)
	return append(manualMatches(manualFlag, strings.Join(names, " ")), "-h")
}

// manualCalls finds each command of logtool in text, with its arguments.
func manualCalls(t *testing.T, text string) [][]string {
	commands := manualCommands(t)
	return slices.DeleteFunc(manualCall.FindAllStringSubmatch(text, -1), func(call []string) bool { return !slices.Contains(commands, call[1]) })
}

// manualFirstCells gives, a line each, the tables' first cells that start with prefix.
func manualFirstCells(text, prefix string) string {
	cells := manualMatches(regexp.MustCompile(`(?m)^\|( `+prefix+`.*? )\|`), text)
	return strings.Join(cells, "\n") + "\n"
}

func manualMatches(re *regexp.Regexp, text string) (groups []string) {
	for _, match := range re.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func manualSameSet(t *testing.T, source string, actual, listed []string) {
	t.Helper()
	if len(actual) == 0 {
		t.Errorf("nothing was found in %s", source)
	}
	for _, name := range actual {
		if !slices.Contains(listed, name) {
			t.Errorf("%s is in %s, but not in the manual", name, source)
		}
	}
	for _, name := range listed {
		if !slices.Contains(actual, name) {
			t.Errorf("%s is in the manual, but not in %s", name, source)
		}
	}
}
