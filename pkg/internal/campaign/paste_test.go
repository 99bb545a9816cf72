package campaign

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// stubSSH stands in for ssh: every host is the replica, with its logs at our path.
const stubSSH = `ssh() { shift; local line="$*"; (cd "$REPLICA" && bash -c "${line//"$LOGS"/$REPLICA}"); }; export -f ssh` + "\n"

var openQuestion = regexp.MustCompile(` --transaction [\d@]+=\w+(\|\w+)+`)

// TestMain has put this build of logtool first on the PATH.
func TestPastedAdvice(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil || filepath.Separator != '/' {
		t.Skip("pasting needs bash")
	}
	seeds := asked(t, 10)
	if len(seeds) > 1 {
		seeds = slices.Compact(slices.Sorted(slices.Values(append(seeds, rareAdvice...))))
	}
	var pasted atomic.Int64
	all := runTrials(t, seeds, damagedWorld, func(t *trial) {
		if len(t.credible) > 0 { // a replica would rightly be taken to have diverged
			return
		}
		t.sound.write(t.replica)
		pasted.Add(t.followAdvice("verify") + t.followAdvice("recover"))
	})
	fmt.Printf("advice: %d commands pasted in %d trials, of which %d failed\n", pasted.Load(), all.trials, all.failed)
	all.report(t)
	if all.trials >= 10 && pasted.Load() == 0 {
		t.Error("no command was found in any report")
	}
}

// followAdvice tries each way of a command's report on a fresh copy, and counts
// the commands pasted.
func (t *trial) followAdvice(command string) (pasted int64) {
	for way, ways := 0, 1; way < ways; way++ {
		t.damaged.write(t.logs)
		_, report := t.shell("logtool " + command + ` "$LOGS"`)
		a := readAdvice(report)
		ways = a.alternatives()
		script := a.script(way)
		exit, out := 0, ""
		for _, line := range script {
			exit, out = t.paste(line)
		}
		if exit == 1 { // what an earlier command leaves, a later one may settle
			t.fail("the last command exits 1", "%s: %s: %s", command, script[len(script)-1], out)
		} else if exit, out := t.shell(`logtool verify "$LOGS"`); exit == 1 {
			t.fail("an error outlasts the advice", "%s: %q: %s", command, script, out)
		}
		for _, line := range a.undo {
			if exit, out := t.shell(line); exit == 1 {
				t.fail("the printed undo exits 1", "%s: %s", line, out)
			}
		}
		pasted += int64(len(script) + len(a.undo))
	}
	return pasted
}

// paste fills in a command's placeholders and runs it, and again with each
// decision that its report names.
func (t *trial) paste(line string) (exit int, out string) {
	question := strings.Join(openQuestion.FindAllString(line, -1), "")
	line = strings.NewReplacer(
		"REPLICA_HOST", "replica", "REPLICA_DIR", t.replica, "--topic-id=ID", "--topic-id="+t.topicID, "keep|drop", "drop",
	).Replace(openQuestion.ReplaceAllString(line, ""))
	flags := t.answers(question, nil)
	for {
		line = strings.Join(append([]string{line}, flags...), " ")
		if exit, out = t.shell(line); exit != 1 || !strings.Contains(line, "logtool recover ") {
			return exit, out
		}
		flags = t.answers(out, strings.Fields(line))
		if strings.Contains(out, "--doubtful") && strings.Contains(line, "--salvage") && !strings.Contains(line, "--doubtful") {
			flags = append(flags, "--doubtful", "drop")
		}
		if len(flags) == 0 {
			return exit, out
		}
	}
}

func (t *trial) shell(line string) (exit int, out string) {
	bash := exec.CommandContext(t.test.Context(), "bash", "-c", stubSSH+line+"\n"+worstStatus)
	bash.Dir, bash.Env = t.dir, append(os.Environ(), "LOGS="+t.logs, "REPLICA="+t.replica)
	text, err := bash.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); !ran {
		must(err)
	}
	exit = bash.ProcessState.ExitCode()
	t.note("$ %s # exit %d\n%s", line, exit, text)
	if exit != 0 && exit != 1 {
		t.fail("exit 2", "%s: exit %d: %s", line, exit, text)
	}
	return exit, string(text)
}

// worstStatus exits with the highest status in the last pipeline.
const worstStatus = `each=("${PIPESTATUS[@]}"); worst=0; for s in "${each[@]}"; do ((s > worst)) && worst=$s; done; exit $worst`
