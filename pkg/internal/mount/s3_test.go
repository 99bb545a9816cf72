package mount

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"logtool/pkg/internal/source"
)

const keyID = "the-key-id"

// serve makes a bucket of one object, "f", for the answers that a real server seldom gives.
func serve(t *testing.T, size int, get http.HandlerFunc) (path string) {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("list-type") {
			get(w, r)
			return
		}
		_, _ = fmt.Fprintf(w, `<ListBucketResult><IsTruncated>%t</IsTruncated><Contents><Key>f</Key><Size>%d</Size><ETag>"1"</ETag></Contents></ListBucketResult>`, r.URL.Query().Get("prefix") == "", size)
	}))
	t.Cleanup(s.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": s.URL, "AWS_ACCESS_KEY_ID": keyID, "AWS_SECRET_ACCESS_KEY": "the-secret", "AWS_SESSION_TOKEN": "", "AWS_REGION": "here",
		"AWS_PROFILE": "", "AWS_CA_BUNDLE": "", "AWS_CONFIG_FILE": t.TempDir() + "/none", "AWS_SHARED_CREDENTIALS_FILE": t.TempDir() + "/none",
	} {
		t.Setenv(name, value)
	}
	firstPause = time.Microsecond
	return "s3://" + rand.Text() + "/f"
}

func content(data []byte, version string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", version)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}
}

func status(code int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func TestOddAnswersAreFailures(t *testing.T) {
	for text, get := range map[string]http.HandlerFunc{
		"changed while":           content(make([]byte, 10), `"2"`),
		"sent the range":          status(http.StatusOK, "short"),
		"failed 6 times":          status(http.StatusPartialContent, "short", "Content-Range", "bytes 0-9/10"),
		"SlowDown":                status(http.StatusServiceUnavailable, "<Error><Code>SlowDown</Code></Error>"),
		"NoSuchKey":               status(http.StatusNotFound, "<Error><Code>NoSuchKey</Code></Error>"),
		"Denied: *** is unknown":  status(http.StatusForbidden, "<Error><Code>Denied</Code><Message>"+keyID+" is unknown</Message></Error>"),
		"Set AWS_REGION=far-away": status(http.StatusTemporaryRedirect, "", "X-Amz-Bucket-Region", "far-away", "Location", "/moved"),
	} {
		_, err := source.ReadFile(Tree, serve(t, 10, get))
		failure(t, err, text)
	}
	_, err := Tree.ReadDir(strings.TrimSuffix(serve(t, 0, nil), "/f"))
	failure(t, err, "the listing is incomplete")
}

func TestAnyReadsGiveTheObject(t *testing.T) {
	data := make([]byte, 9*blockBytes+123)
	_, _ = rand.Read(data) // it never fails
	var requests atomic.Int64
	path := serve(t, len(data), func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		content(data, `"1"`)(w, r)
	})
	buf := make([]byte, 2*blockBytes)
	rapid.Check(t, func(t *rapid.T) {
		f, _, err := Tree.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		for range 5 {
			at, length := rapid.IntRange(0, len(data)).Draw(t, "at"), rapid.IntRange(1, len(buf)).Draw(t, "length")
			n, err := f.ReadAt(buf[:length], int64(at))
			if want := data[at:min(at+length, len(data))]; !bytes.Equal(buf[:n], want) || err != map[bool]error{true: io.EOF}[n < length] { //nolint:errorlint // it must be bare
				t.Fatalf("got %d bytes of %d, %v", n, len(want), err)
			}
		}
	})
}

func TestAmazonsAddresses(t *testing.T) {
	for given, want := range map[[2]string]string{
		{"logs", "eu-west-1"}:  "https://logs.s3.eu-west-1.amazonaws.com",
		{"a.b", "cn-north-1"}:  "https://s3.cn-north-1.amazonaws.com.cn/a.b",
		{"logs", "a.example/"}: "",
	} {
		if got, _ := bucketURL(given[0], given[1], ""); got != want {
			t.Errorf("%v: got %s", given, got)
		}
	}
}

func TestAURLHoldsNoSecretAndNoFlag(t *testing.T) {
	for _, path := range []string{"ssh://me:hunter2@host/x", "ssh://me:hunter2/x@host/x", "s3://id:hunter2/x@bucket", "ssh://-ohunter2/x", "s3:///hunter2"} {
		err := RefuseWrite(path)
		if failure(t, err, "must have the form"); strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
	}
}
