// Command demo repairs a temporary copy of a partition whose broker was killed,
// and shows each step. Run it from the module's root.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"logtool/cmd"
)

const partition = "orders-0"

var steps = []struct {
	about string
	args  string
	exit  int
}{
	{"A broker died half way through a write. What is wrong?", "verify " + partition, 1},
	{"Repair it. What is cut is kept for undo.", "recover " + partition, 0},
	{"Check again.", "verify " + partition, 0},
	{"The last records that survived.", "dump " + partition + " --tail 3", 0},
}

func main() {
	log.SetFlags(0)
	if err := demo(); err != nil {
		log.Fatal("demo: ", err)
	}
}

func demo() (err error) {
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "logtool-demo-")
	if err != nil {
		return err
	}
	// Windows does not remove the current directory.
	defer func() { err = errors.Join(err, os.Chdir(root), os.RemoveAll(work)) }()

	source := filepath.Join(root, "testdata", "crashed", partition)
	if err := os.CopyFS(filepath.Join(work, partition), os.DirFS(source)); err != nil {
		return fmt.Errorf("copy %s (run this from the module's root): %w", source, err)
	}
	if err := os.Chdir(work); err != nil {
		return err
	}
	for _, step := range steps {
		fmt.Printf("# %s\n$ logtool %s\n", step.about, step.args)
		exit := cmd.Run(strings.Fields(step.args), os.Stdin, os.Stdout, os.Stderr)
		if exit != step.exit {
			return fmt.Errorf("logtool %s: exit %d, want %d", step.args, exit, step.exit)
		}
		fmt.Printf("(exit %d)\n\n", exit)
	}
	return nil
}
