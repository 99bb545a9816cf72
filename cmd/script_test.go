package cmd_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"logtool/cmd"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"logtool": func() { os.Exit(cmd.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) },
	})
}

// TestScripts runs the transcripts in testdata/script, which have these commands:
//
//	fixture NAME DIR       copy a directory of the project's testdata
//	exits CODE ARG...      run logtool, and expect that exit code
//	xor FILE POSITION MASK change one byte
//	resize FILE BYTES      make a file longer or shorter
func TestScripts(t *testing.T) {
	fixtures, err := filepath.Abs(filepath.Join("..", "testdata"))
	if err != nil {
		t.Fatal(err)
	}
	number := func(ts *testscript.TestScript, text string) int64 {
		n, err := strconv.ParseInt(text, 0, 64)
		ts.Check(err)
		return n
	}
	testscript.Run(t, testscript.Params{Dir: filepath.Join("testdata", "script"), Cmds: map[string]func(*testscript.TestScript, bool, []string){
		"fixture": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(filepath.Join(fixtures, args[0]))))
		},
		"exits": func(ts *testscript.TestScript, _ bool, args []string) {
			code, err := 0, ts.Exec("logtool", args[1:]...)
			if exit, ok := errors.AsType[*exec.ExitError](err); ok {
				code, err = exit.ExitCode(), nil
			}
			if ts.Check(err); int64(code) != number(ts, args[0]) {
				ts.Fatalf("exit code %d", code)
			}
		},
		"xor": func(ts *testscript.TestScript, _ bool, args []string) {
			data := []byte(ts.ReadFile(args[0]))
			data[number(ts, args[1])] ^= byte(number(ts, args[2]))
			ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o644))
		},
		"resize": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0])))+number(ts, args[1])))
		},
	}})
}
