package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// write makes a program that needs the module "used", and on Windows "bare" too.
func write(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"go.mod":                     "module program\ngo 1.26\nrequire (\nused v1.2.3\nbare v1.0.0\n)\nreplace used => ./used\nreplace bare => ./bare\n",
		"LICENSE":                    "the program's own",
		"main.go":                    "package main\nimport _ \"used/borrowed/inner\"\nfunc main() {}\n",
		"main_windows.go":            "package main\nimport _ \"bare\"\n",
		"bare/go.mod":                "module bare\n",
		"bare/a.go":                  "package bare\n",
		"used/go.mod":                "module used\n",
		"used/LICENSE.md":            "the root's terms",
		"used/NOTICE":                "the root's notice",
		"used/license.go":            "package used // source",
		"used/borrowed/LICENSE-lz4":  "borrowed terms",
		"used/borrowed/inner/a.go":   "package inner\n",
		"used/unlinked/LICENSE":      "unlinked terms",
		"used/unlinked/something.go": "package unlinked\n",
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func gather(t *testing.T, goos string) (string, error) {
	write(t)
	modules, err := list(goos, "amd64", ".")
	if err != nil {
		t.Fatal(err)
	}
	text, err := modules.notices()
	return string(text), err
}

func TestNoticesAreOfWhatIsLinked(t *testing.T) {
	text, err := gather(t, "linux")
	if err != nil {
		t.Fatal(err)
	}
	for part, want := range map[string]bool{
		"used v1.2.3: LICENSE.md": true, "the root's terms": true, "the root's notice": true, "borrowed terms": true, "The Go Authors": true,
		"unlinked terms": false, "// source": false, "the program's own": false,
	} {
		if strings.Contains(text, part) != want {
			t.Errorf("%q is there: %v, want %v", part, !want, want)
		}
	}
}

func TestModuleWithoutLicenceIsRefused(t *testing.T) {
	if _, err := gather(t, "windows"); err == nil || !strings.Contains(err.Error(), "bare v1.0.0 has no licence") {
		t.Fatalf("got %v", err)
	}
}
