package mount

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"logtool/pkg/internal/source"
)

const (
	pageKeys, probeKeys = 1000, 4
	maxPageBytes        = 16 << 20
)

var directory = object{Info: source.Info{Attr: source.Attr{Mode: fs.ModeDir | 0o755}}}

// page is a part of a listing.
type page struct {
	XMLName  xml.Name `xml:"ListBucketResult"`
	Contents []struct {
		Key, ETag    string
		Size         int64
		LastModified time.Time
	}
	CommonPrefixes        []struct{ Prefix string }
	IsTruncated           bool
	NextContinuationToken string
}

// page lists some of the names in dir that begin with start, and adds them to a listing.
func (b *bucket) page(dir, start, token string, keys int, listing map[string]object) (p page, err error) {
	dir = strings.TrimPrefix(strings.TrimSuffix(dir, "/")+"/", "/")
	query := url.Values{"list-type": {"2"}, "delimiter": {"/"}, "prefix": {dir + start}, "max-keys": {strconv.Itoa(keys)}}
	if token != "" {
		query.Set("continuation-token", token)
	}
	err = b.get(context.Background(), "/", query, http.Header{}, func(r *http.Response) error {
		p = page{}
		return xml.NewDecoder(io.LimitReader(r.Body, maxPageBytes)).Decode(&p)
	})
	for _, o := range p.Contents {
		if name := strings.TrimPrefix(o.Key, dir); plainName(name) && !listing[name].Mode.IsDir() {
			listing[name] = object{source.Info{Attr: source.Attr{Mode: 0o644, ModTime: o.LastModified}, Size: max(o.Size, 0)}, o.ETag}
		}
	}
	for _, sub := range p.CommonPrefixes {
		if name := strings.TrimSuffix(strings.TrimPrefix(sub.Prefix, dir), "/"); plainName(name) {
			listing[name] = directory
		}
	}
	return p, err
}

func (p page) empty() bool { return len(p.Contents)+len(p.CommonPrefixes) == 0 && !p.IsTruncated }

func (b *bucket) list(name string) (map[string]object, error) {
	listing, seen := map[string]object{}, map[string]bool{"": true}
	for token := ""; ; seen[token] = true {
		p, err := b.page(name, "", token, pageKeys, listing)
		switch {
		case err != nil:
			return nil, err
		case p.empty() && token == "" && name != "/":
			return nil, fs.ErrNotExist
		case !p.IsTruncated:
			return listing, nil
		}
		if token = p.NextContinuationToken; seen[token] {
			return nil, errors.New("the listing is incomplete, and the server does not say how to go on")
		}
	}
}

// stat lists, since the answer to a HEAD tells no missing key from a missing
// bucket, and knows no directories.
func (b *bucket) stat(name string, _ bool) (object, error) {
	if name != "/" {
		near := map[string]object{}
		p, err := b.page(path.Dir(name), path.Base(name), "", probeKeys, near)
		if o, found := near[path.Base(name)]; found || err != nil {
			return o, err
		} else if !p.IsTruncated {
			return o, fs.ErrNotExist
		}
	}
	p, err := b.page(name, "", "", 1, map[string]object{})
	if err == nil && p.empty() && name != "/" {
		return object{}, fs.ErrNotExist
	}
	return directory, err
}

func (*bucket) real(name string) string { return name }

func (b *bucket) open(name string, listed object) (fetcher, source.Info, error) {
	ctx, cancel := context.WithCancel(context.Background())
	return s3File{b, name, listed, ctx, cancel}, listed.Info, nil
}

// s3File is one version of an object.
type s3File struct {
	*bucket
	name string
	object
	open   context.Context
	cancel func()
}

func (f s3File) Close() error {
	f.cancel()
	return nil
}

func (f s3File) fetch(parts [][]byte, position int64) error {
	end := position
	for _, p := range parts {
		end += int64(len(p))
	}
	span := fmt.Sprintf("%d-%d", position, end-1)
	header := http.Header{"Range": {"bytes=" + span}}
	if f.version != "" {
		header.Set("If-Match", f.version)
	}
	return f.get(f.open, f.name, nil, header, func(r *http.Response) error {
		all := r.StatusCode == http.StatusOK && r.ContentLength == f.Size && position == 0
		if got := r.Header.Get("Content-Range"); !all && got != fmt.Sprintf("bytes %s/%d", span, f.Size) {
			return refusal{fmt.Errorf("asked for bytes %s of %d, the server sent the range %q", span, f.Size, got)}
		}
		for _, p := range parts {
			if _, err := io.ReadFull(r.Body, p); err != nil {
				return err
			}
		}
		return nil
	})
}
