package mount

import (
	"archive/tar"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"logtool/pkg/internal/fixture/fuzzing"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// A URL is spelt again the same. One that passes gives ssh no flag and no password,
// and leads to no host but the endpoint's. Nothing connects.
func FuzzURL(f *testing.F) {
	for _, seed := range []string{"ssh://me@host:22/var/../k/", "ssh:/[::1%eth0]:2/x", "ssh://me:secret@host/x", "ssh://-oFlag/x", "s3://logs/a//b.tar/c", "s3:/a.b", "dir/s3://x"} {
		f.Add(seed, "http://127.0.0.1:9000/base/")
	}
	f.Fuzz(func(t *testing.T, text, endpoint string) {
		u, is := source.ParseURL(text)
		if !is {
			if source.Spell(text) != text {
				t.Fatalf("a path is spelt %q", source.Spell(text))
			}
			return
		} else if checkURL(u) != nil {
			return
		}
		if again, _ := source.ParseURL(filepath.Clean(u.String())); again != u || u.Name != path.Clean(u.Name) || !path.IsAbs(u.Name) {
			t.Fatalf("%+v comes back as %+v", u, again)
		}
		if u.Scheme == "ssh" {
			args := sshDestination(u.Host)
			user, _, named := strings.Cut(u.Host, "@")
			if to := args[slices.Index(args, "--")+1]; to[0] == '-' || named && strings.Contains(user, ":") || len(args) > 4 && strings.Trim(args[1], "0123456789") != "" {
				t.Fatalf("ssh would get %q", args)
			}
		} else if base, err := bucketURL(u.Host, "here", endpoint); err == nil && endpoint != "" {
			want, _ := url.Parse(endpoint)
			if got, err := url.Parse(base); err != nil || got.Host != want.Host || got.User != nil || !strings.HasSuffix(got.Path, "/"+u.Host) {
				t.Fatalf("the bucket is at %q: %v", base, err)
			}
		}
	})
}

// script answers requests in turn, with no socket, and refuses those past its end.
type script struct {
	status int
	bodies []string
}

func (s *script) RoundTrip(*http.Request) (*http.Response, error) {
	if len(s.bodies) == 0 {
		return nil, refusal{errors.New("no more answers")}
	}
	body := s.bodies[0]
	s.bodies = s.bodies[1:]
	return &http.Response{StatusCode: s.status, Body: io.NopCloser(strings.NewReader(body))}, nil
}

// A listing ends with a page that is whole XML and the last, and names nothing outside its directory.
func FuzzListing(f *testing.F) {
	const file = `<Contents><Key>d/f</Key><Size>7</Size><LastModified>2026-01-01T00:00:00Z</LastModified></Contents>`
	page := func(inside string) string { return "<ListBucketResult>" + inside + "</ListBucketResult>" }
	f.Add(page(file), false)
	f.Add(page(`<IsTruncated>true</IsTruncated><NextContinuationToken>n</NextContinuationToken>`)+"\x00"+page(`<Contents><Key>d/..</Key></Contents>`), false)
	f.Add(page(`<CommonPrefixes><Prefix>d/s/</Prefix></CommonPrefixes><Contents><Key>d/s</Key><Size>-1</Size></Contents>`), false)
	f.Add(`<Error><Code>Denied</Code><Message>the-secret</Message></Error>`, true)
	firstPause = 0
	f.Fuzz(func(t *testing.T, answers string, denied bool) {
		fuzzing.Bound(t, 8, len(answers))
		pages := strings.Split(answers, "\x00")
		s := &script{map[bool]int{false: http.StatusOK, true: http.StatusForbidden}[denied], pages}
		b := &bucket{base: "http://127.0.0.1:1/b", transport: s}
		b.keys.SecretAccessKey = "the-secret"
		listing, err := b.list("/d")
		if err != nil {
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(err.Error(), "the-secret") {
				t.Fatalf("it fails with %v", err)
			}
			return
		}
		var last struct{ IsTruncated bool }
		if err := xml.Unmarshal([]byte(pages[len(pages)-len(s.bodies)-1]), &last); err != nil || last.IsTruncated || denied {
			t.Fatalf("it is taken for complete: %v", err)
		}
		for name, o := range listing {
			if path.Dir(path.Join("/d", name)) != "/d" || strings.Contains(name, "/") || o.Size < 0 {
				t.Fatalf("it lists %q of %d bytes", name, o.Size)
			}
		}
	})
}

// An error quotes nothing of an AWS file, and what follows a profile's key under another name leaves it alone.
func FuzzProfile(f *testing.F) {
	for _, seed := range []string{"region = here ; note\ns3 =\n  endpoint_url = x\n", "[profile b]\naws_secret_access_key=\"\"\"a\nb\"\"\"\n", "a=b\\\nc\n`k`:v", "secret"} {
		f.Add(seed)
	}
	dir := f.TempDir()
	file, err := os.Create(filepath.Join(dir, "config"))
	must(f, err)
	defer file.Close()
	f.Setenv("AWS_CONFIG_FILE", file.Name())
	f.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(dir, "none"))
	f.Setenv("AWS_PROFILE", "ours")
	length := 0
	f.Fuzz(func(t *testing.T, text string) {
		// Blank lines cover the last input, since cutting a file is slow.
		content := fmt.Appendf(nil, "[profile ours]\nca_bundle = kept\n%s\n", text)
		length = max(length, len(content))
		_, err := file.WriteAt(append(content, strings.Repeat("\n", length-len(content))...), 0)
		if must(t, err); length > 256 {
			length = len(content)
			must(t, file.Truncate(int64(length)))
		}
		settings, err := readProfile()
		if err != nil && err.Error() != file.Name()+": has a line that is neither [PROFILE] nor NAME = VALUE" {
			t.Fatal(err)
		} else if err == nil && settings["ca_bundle"] != "kept" && !strings.Contains(text, "ca_bundle") {
			t.Fatalf("got %q", settings)
		}
	})
}

// An archive lists nothing outside itself, and its last member reads as the standard library reads it.
// One in 64 is compressed, which takes a temporary file to read.
func FuzzArchive(f *testing.F) {
	const end = 2 * tarBlock
	for _, members := range [][]string{{"d/a", "l -> d", "h => d/a"}, {"./a"}} {
		seed := pack(f, members...)
		f.Add(seed[:len(seed)-end])
	}
	packer, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	must(f, err)
	f.Fuzz(func(t *testing.T, data []byte) {
		data = slices.Concat(data, make([]byte, -len(data)&(tarBlock-1)+end))
		for block := range slices.Chunk(data, tarBlock) {
			if string(block[257:262]) == "ustar" { // a header, which gets a right checksum
				sum := 0
				copy(block[148:], "        ")
				for _, b := range block {
					sum += int(b)
				}
				copy(block[148:], fmt.Sprintf("%06o\x00", sum))
			}
		}
		stored := data
		if crc32.ChecksumIEEE(data)%64 == 0 {
			stored = packer.EncodeAll(data, nil)
		}
		a, err := readArchive(vfs.Host, filepath.Join(fuzzing.Dir(t, fuzzing.Files{"b.tar": stored}), "b.tar"))
		if err != nil {
			return
		}
		entries, err := a.ReadDir("/" + a.trunk())
		must(t, err)
		for _, e := range entries {
			if e.Name == ".." || strings.Contains(e.Name, "/") {
				t.Errorf("it lists %q", e.Name)
			}
			_, _ = source.ReadFile(a, a.trunk()+"/"+e.Name) // it must only not panic
		}
		last, want := new(tar.Header), []byte(nil)
		for r := tar.NewReader(bytes.NewReader(data)); ; want, _ = io.ReadAll(r) { // the next header fails too
			h, err := r.Next()
			if err != nil {
				break
			}
			last = h
		}
		if name := path.Clean("/" + last.Name); last.Typeflag == tar.TypeReg && last.FileInfo().Mode().IsRegular() && name != "/" {
			if got, err := source.ReadFile(a, name); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%q holds %q, %v; want %q", name, got, err, want)
			}
		}
	})
}
