// Notices prints the licences and notices of all that is linked into a program,
// Go's own library among it.
//
// Usage: notices GOOS GOARCH PACKAGE
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var legalName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|copyright|notice|patents)([-_]\w+)*(\.(txt|md|rst))?$`)

// parents has, for a module in a subdirectory of its repository, the module at the
// root. Go copies the root's LICENSE into such a module, but not its NOTICE.
var parents = map[string]string{"github.com/aws/smithy-go/aws-http-auth": "github.com/aws/smithy-go@v1.31.2"}

// A module has the field names of the go command's JSON.
type module struct {
	Path, Version, Dir string
	Main               bool
}

// linked has the directories of each module's packages that are in the program.
type linked map[module][]string

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: notices GOOS GOARCH PACKAGE")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "notices:", err)
		os.Exit(1)
	}
}

func run(goos, goarch, program string) error {
	modules, err := list(goos, goarch, program)
	if err != nil {
		return err
	}
	text, err := modules.notices()
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}

// goJSON runs the go command, and decodes each value that it prints.
func goJSON[T any](env []string, args ...string) (values []T, err error) {
	command := exec.Command("go", args...)
	command.Env, command.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := command.Output()
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
		var value T
		err = decoder.Decode(&value)
		values = append(values, value)
	}
	if err != nil {
		return nil, fmt.Errorf("go %s: %w", strings.Join(args, " "), err)
	}
	return values, nil
}

func list(goos, goarch, program string) (linked, error) {
	env, err := goJSON[map[string]string](nil, "env", "-json", "GOROOT", "GOVERSION")
	if err != nil {
		return nil, err
	}
	packages, err := goJSON[struct {
		Dir      string
		Standard bool
		Module   module
	}]([]string{"GOOS=" + goos, "GOARCH=" + goarch, "CGO_ENABLED=0"}, "list", "-deps", "-json=Dir,Standard,Module", program)
	if err != nil {
		return nil, err
	}
	modules := linked{}
	for _, p := range packages {
		if p.Standard {
			p.Module = module{Path: "Go", Version: env[0]["GOVERSION"], Dir: env[0]["GOROOT"]}
		}
		if !p.Module.Main {
			modules[p.Module] = append(modules[p.Module], p.Dir)
		}
	}
	for _, m := range slices.Collect(maps.Keys(modules)) {
		if name, nested := parents[m.Path]; nested {
			parent, err := goJSON[module](nil, "mod", "download", "-json", name)
			if err != nil {
				return nil, err
			}
			modules[parent[0]] = append(modules[parent[0]], parent[0].Dir)
		}
	}
	return modules, nil
}

func (l linked) notices() ([]byte, error) {
	text := []byte("This program includes the following work of others, under these terms.\n")
	rule := strings.Repeat("=", 78)
	for _, m := range slices.SortedFunc(maps.Keys(l), func(a, b module) int { return strings.Compare(a.Path, b.Path) }) {
		names, err := legalFiles(m, l[m])
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			content, err := os.ReadFile(filepath.Join(m.Dir, name))
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "\n%s\n%s %s: %s\n%[1]s\n\n%[5]s", rule, m.Path, m.Version, filepath.ToSlash(name), content)
		}
	}
	return text, nil
}

// legalFiles looks from each package up to the module's root: code that a module
// took from elsewhere has its licence beside it.
func legalFiles(m module, packages []string) (names []string, err error) {
	seen := map[string]bool{}
	for _, dir := range packages {
		if dir, err = filepath.Rel(m.Dir, dir); err != nil {
			return nil, fmt.Errorf("%s: %w", m.Path, err)
		}
		for ; !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			entries, err := os.ReadDir(filepath.Join(m.Dir, dir))
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if !entry.IsDir() && legalName.MatchString(entry.Name()) {
					names = append(names, filepath.Join(dir, entry.Name()))
				}
			}
		}
	}
	if !slices.ContainsFunc(names, func(name string) bool { return filepath.Dir(name) == "." }) {
		return nil, fmt.Errorf("%s %s has no licence in %s", m.Path, m.Version, m.Dir)
	}
	slices.Sort(names)
	return names, nil
}
