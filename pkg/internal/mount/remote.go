package mount

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"logtool/pkg/internal/source"
)

const (
	// fresh is how long an answer about a name stands.
	fresh = 10 * time.Second
	// rest is how long a server that was lost is left alone, so that a refused
	// login is not tried again for each file.
	rest = time.Minute
)

// protocol is one way to talk to a server. Names begin with "/".
type protocol interface {
	stat(name string, follow bool) (object, error)
	list(name string) (map[string]object, error)
	real(name string) string
	open(name string, listed object) (fetcher, source.Info, error)
}

// object is what a server says of a name.
type object struct {
	source.Info
	version string
}

// fetcher is a file on a server.
type fetcher interface {
	// fetch fills the parts with adjacent bytes, or fails.
	fetch(parts [][]byte, position int64) error
	Close() error
}

// lost is a failure of the server as a whole. It hides its cause from errors.Is,
// since a broken stream must pass neither for the end of a file nor for a closed
// standard output, and an absent key or program not for an absent segment.
type lost struct{ why string }

func (l lost) Error() string { return l.why }

// server is the Tree on a host or in a bucket.
type server struct {
	unlocked
	root     string
	connect  func() (protocol, error)
	failure  atomic.Pointer[answer[struct{}]]
	listings memo[map[string]object]
	stats    [2]memo[object] // of links, and of their targets
	reals    memo[string]
}

// servers holds a *server for each root.
var servers sync.Map

var authorities = map[string]struct {
	pattern func() *regexp.Regexp
	form    string
	connect func(string) (protocol, error)
}{
	"ssh": {lazily(`^(\w[\w.@+$-]*@)?(\w[\w.-]*|\[[\w:.%]+\])(:\d{1,5})?$`), "ssh://[USER@]HOST[:PORT]/PATH, with no password: ssh asks for one", dialSSH},
	"s3":  {lazily(`^\w[\w.-]*$`), "s3://BUCKET/PREFIX, with no keys: they go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", dialS3},
}

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// checkURL does not repeat a bad URL, which may hold a secret.
func checkURL(u source.URL) error {
	if a := authorities[u.Scheme]; !a.pattern().MatchString(u.Host) {
		return fmt.Errorf("a path that begins with %s: must have the form %s", u.Scheme, a.form)
	}
	return nil
}

func serverOf(u source.URL) *server {
	root := source.URL{Scheme: u.Scheme, Host: u.Host}.String()
	held, _ := servers.LoadOrStore(root, &server{root: root, connect: sync.OnceValues(func() (protocol, error) {
		return authorities[u.Scheme].connect(u.Host)
	})})
	s := held.(*server)
	if failure := s.failure.Load(); failure != nil && time.Since(failure.at) > rest {
		servers.CompareAndDelete(root, s)
		return serverOf(u)
	}
	return s
}

// call talks to the server, unless it is lost.
func call[T any](s *server, talk func(protocol) (T, error)) (result T, err error) {
	if failure := s.failure.Load(); failure != nil {
		return result, failure.err
	}
	if p, connectErr := s.connect(); connectErr != nil {
		err = lost{connectErr.Error()}
	} else {
		result, err = talk(p)
	}
	if l, is := errors.AsType[lost](err); is {
		s.failure.CompareAndSwap(nil, &answer[struct{}]{err: lost{s.root + ": " + l.why}, at: time.Now()})
		err = s.failure.Load().err
	}
	return result, err
}

func (s *server) list(name string) (map[string]object, error) {
	return s.listings.get(name, func() (map[string]object, error) {
		return call(s, func(p protocol) (map[string]object, error) { return p.list(name) })
	})
}

// describe answers from the listing of the directory, if that has been of interest.
func (s *server) describe(name string, follow bool) (object, error) {
	if name != "/" && s.listings.has(path.Dir(name)) {
		if listing, err := s.list(path.Dir(name)); err == nil {
			if o, found := listing[path.Base(name)]; !found {
				return o, fs.ErrNotExist
			} else if !follow || o.Mode&fs.ModeSymlink == 0 {
				return o, nil
			}
		}
	}
	stats := &s.stats[0]
	if follow {
		stats = &s.stats[1]
	}
	return stats.get(name, func() (object, error) {
		return call(s, func(p protocol) (object, error) { return p.stat(name, follow) })
	})
}

func (s *server) Stat(name string) (source.Info, error) {
	o, err := s.describe(name, true)
	return o.Info, err
}

func (s *server) Lstat(name string) (source.Info, error) {
	o, err := s.describe(name, false)
	return o.Info, err
}

func (s *server) ReadDir(name string) (entries []source.Entry, err error) {
	listing, err := s.list(name)
	for _, child := range slices.Sorted(maps.Keys(listing)) {
		entries = append(entries, source.Entry{Name: child, Type: listing[child].Mode.Type()})
	}
	return entries, err
}

func (s *server) Real(name string) string {
	real, err := s.reals.get(name, func() (string, error) {
		return call(s, func(p protocol) (string, error) { return p.real(name), nil })
	})
	if err != nil {
		return name
	}
	return real
}

func (s *server) Open(name string) (source.File, int64, error) {
	o, err := s.describe(name, true)
	if err != nil {
		return nil, 0, err
	} else if !o.Mode.IsRegular() {
		return nil, 0, errNotRegular
	}
	f := &remoteFile{server: s, name: name}
	f.from, err = call(s, func(p protocol) (from fetcher, err error) {
		from, f.info, err = p.open(name, o)
		return from, err
	})
	if err != nil {
		return nil, 0, err
	}
	return f, f.info.Size, nil
}

// memo keeps answers while they are fresh.
type memo[T any] struct{ answers sync.Map }

type answer[T any] struct {
	sync.Mutex
	value T
	err   error
	at    time.Time
}

func (m *memo[T]) has(name string) bool {
	_, found := m.answers.Load(name)
	return found
}

func (m *memo[T]) get(name string, ask func() (T, error)) (T, error) {
	held, _ := m.answers.LoadOrStore(name, new(answer[T]))
	a := held.(*answer[T])
	a.Lock()
	defer a.Unlock()
	if time.Since(a.at) > fresh {
		a.value, a.err = ask()
		a.at = time.Now()
	}
	return a.value, a.err
}
