package source

import (
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

// URL is a path on a host or in a bucket.
type URL struct {
	Scheme, Host string
	Name         string // clean, from "/"
}

// ParseURL reads ssh://host/path and s3://bucket/prefix. It also takes what
// filepath.Clean and Join make of them, which has one slash after the colon.
func ParseURL(text string) (URL, bool) {
	if runtime.GOOS == "windows" {
		text = strings.TrimPrefix(filepath.ToSlash(text), "./")
	}
	for _, scheme := range []string{"ssh:/", "s3:/"} {
		if rest, is := strings.CutPrefix(text, scheme); is {
			host, name, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "/")
			return URL{strings.TrimSuffix(scheme, ":/"), host, path.Clean("/" + name)}, true
		}
	}
	return URL{}, false
}

func (u URL) String() string { return u.Scheme + "://" + u.Host + strings.TrimSuffix(u.Name, "/") }

// Spell gives a URL back the slash that cleaning took. Other paths stay as they are.
func Spell(path string) string {
	if u, is := ParseURL(path); is {
		return u.String()
	}
	return path
}
