//go:build interop

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// skopeo picks an architecture and checks the digests; umoci checks the layer's, and
// makes the bundle that a runtime would start.
func TestSkopeoAndUmociUnpackEachArchitecture(t *testing.T) {
	t.Chdir(t.TempDir())
	architectures := []string{"amd64", "arm64"}
	for _, arch := range architectures {
		check(t, os.Mkdir(arch, 0o755))
		check(t, os.WriteFile(filepath.Join(arch, "logtool"), []byte("for "+arch), 0o600))
		check(t, os.WriteFile(filepath.Join(arch, "THIRD-PARTY-NOTICES.txt"), []byte("terms"), 0o600))
	}
	var image bytes.Buffer
	check(t, write(&image, "1.2.0+abc", []string{"amd64=amd64", "arm64=arm64"}))
	check(t, os.WriteFile("image.tar", image.Bytes(), 0o644))
	for _, arch := range architectures {
		for _, args := range [][]string{
			{"skopeo", "--override-os", "linux", "--override-arch", arch, "copy", "oci-archive:image.tar:1.2.0-abc", "oci:layout:" + arch},
			{"umoci", "unpack", "--rootless", "--image", "layout:" + arch, arch + "/bundle"},
		} {
			if out, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
				t.Fatalf("%v: %v\n%s", args, err, out)
			}
		}
		for name, want := range map[string]string{
			"rootfs/logtool": "^for " + arch + "$", "rootfs/THIRD-PARTY-NOTICES.txt": "^terms$", "config.json": `"args":\s*\[\s*"/logtool"\s*\]`,
		} {
			got, err := os.ReadFile(filepath.Join(arch, "bundle", name))
			if check(t, err); !regexp.MustCompile(want).Match(got) {
				t.Errorf("%s for %s holds %s", name, arch, got)
			}
		}
		info, err := os.Stat(filepath.Join(arch, "bundle/rootfs/logtool"))
		if check(t, err); info.Mode() != 0o755 {
			t.Errorf("not every user can run a file of mode %v", info.Mode())
		}
	}
}
