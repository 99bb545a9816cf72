// Package say words the commands, counts and offsets that reports hold.
package say

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"logtool/pkg/internal/source"
)

var shellSafe = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w@%+=:,./-]+$`) })

// Quote makes a word safe to paste into a shell, and to show on a terminal.
func Quote(word string) string {
	if shellSafe().MatchString(word) {
		return word
	}
	if utf8.ValidString(word) && !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var out strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&out, `\x%02x`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return "$'" + out.String() + "'"
}

// QuotePath also keeps a path from being taken for a flag.
func QuotePath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return Quote(source.Spell(path))
}

// Command is a logtool command line; the flags are already quoted.
func Command(name, path string, flags ...string) string {
	return strings.Join(append([]string{"logtool", name, QuotePath(path)}, flags...), " ")
}

// OnHost is a shell command on some paths, run through ssh if they lie on another host.
func OnHost(command string, paths ...string) string {
	host := ""
	for _, path := range paths {
		if u, _ := source.ParseURL(path); u.Scheme == "ssh" {
			host, path = u.Host, u.Name
		}
		command += " " + QuotePath(path)
	}
	if host == "" {
		return command
	}
	return "ssh " + Quote("ssh://"+host) + " " + Quote(command)
}

// Plural is a count with its noun.
func Plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Offsets is a range, both of whose ends are included.
func Offsets(first, last int64) string {
	if first == last {
		return fmt.Sprintf("offset %d", first)
	}
	return fmt.Sprintf("offsets %d to %d", first, last)
}

// Time is a record's timestamp.
func Time(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339) }

// Few lists the first of many names, and counts the rest.
func Few(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
