package mount

import (
	"bytes"
	"io"
	"path/filepath"
	"testing"

	"logtool/pkg/internal/fixture"
)

func TestGuestLeavesTheCacheAsItWas(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	content := bytes.Repeat([]byte("0123456789"), (zonesAhead+zonesKept)*zoneBytes/10)
	fixture.Write(t, path, content)
	fixture.LeavesCache(t, path, func() {
		f, size, err := Guest.Open(path)
		fixture.Must(t, err)
		defer f.Close()
		// The second pass, in reads of several zones, comes back to what has been dropped.
		for _, step := range []int64{300_000, 2*zoneBytes + 1} {
			buf := make([]byte, step)
			for at := int64(0); at < size; at += step {
				n, err := f.ReadAt(buf, at)
				if want := content[at:min(at+step, size)]; !bytes.Equal(buf[:n], want) || (err == io.EOF) != (n < len(buf)) { //nolint:errorlint // as io.ReaderAt promises
					t.Fatalf("at %d: read %d of %d bytes, or others: %v", at, n, len(want), err)
				}
			}
			if cached := fixture.CachedBytes(t, path); cached > len(content)*3/4 {
				t.Fatalf("%d of %d bytes are cached while the file is open", cached, size)
			}
		}
	})
}
