package recover

import (
	"path/filepath"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture/fuzzing"
)

//fuzz:cover logtool/pkg/recover github.com/magiconair/properties

// What follows a setting of server.properties under another name leaves it alone.
func FuzzServerProperties(f *testing.F) {
	for _, seed := range []string{"# note\nlog.retention.hours : 5\r\n", "a=${b}\\\n  c\\u00e4\xff", "=", "a=\\u12"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fuzzing.Bound(t, 8, len(text))
		path := filepath.Join(fuzzing.Dir(t, fuzzing.Files{"p": []byte("\ufeffprocess.roles=broker\n" + text)}), "p")
		p, err := readProperties(path)
		if err != nil && !strings.HasPrefix(err.Error(), path) || err == nil && p.Values["process.roles"] != "broker" && !strings.Contains(text, "roles") {
			t.Fatalf("got %v, %v", p, err)
		}
	})
}
