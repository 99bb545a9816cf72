package mount

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	v4 "github.com/aws/smithy-go/aws-http-auth/v4"
	"github.com/cenkalti/backoff/v5"
)

const (
	tries = 6
	// silence is how long a server may send nothing.
	silence = 30 * time.Second
)

// firstPause doubles with each try.
var firstPause = 100 * time.Millisecond

// bucket speaks S3. Without keys it asks as nobody, which a public bucket allows.
type bucket struct {
	base, region string
	keys         credentials.Credentials
	transport    http.RoundTripper
}

// refusal is a failure that another try would meet too.
type refusal struct{ error }

// get makes a request and has its answer read, both again after a failure that may pass.
func (b *bucket) get(ctx context.Context, name string, query url.Values, header http.Header, read func(*http.Response) error) error {
	target := b.base + strings.ReplaceAll(url.QueryEscape(name), "%2F", "/")
	if query != nil {
		target += "?" + query.Encode()
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: firstPause, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: silence}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := b.try(ctx, strings.ReplaceAll(target, "+", "%20"), header, read)
		if errors.As(err, new(refusal)) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(tries))
	if r, is := errors.AsType[refusal](err); is {
		return r.error
	} else if err == nil || ctx.Err() != nil {
		return err
	}
	return lost{b.hideKeys(fmt.Sprintf("the connection to %s failed %d times: %v", b.base, tries, err))}
}

func (b *bucket) try(ctx context.Context, target string, header http.Header, read func(*http.Response) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watch := time.AfterFunc(silence, func() { cancel(fmt.Errorf("no answer for %v", silence)) })
	defer watch.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return refusal{err}
	}
	if request.Header = header.Clone(); b.keys.AccessKeyID != "" {
		noBody := sha256.Sum256(nil)
		signer := sigv4.New(func(o *v4.SignerOptions) { o.DisableDoublePathEscape, o.AddPayloadHashHeader = true, true })
		if err := signer.SignRequest(&sigv4.SignRequestInput{Request: request, PayloadHash: noBody[:], Credentials: b.keys, Service: "s3", Region: b.region}); err != nil {
			return refusal{err}
		}
	}
	response, err := b.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.Body = (watched{response.Body, watch}); response.StatusCode/100 != 2 {
		return b.explain(response)
	}
	return read(response)
}

// watched puts off a timer whenever bytes come.
type watched struct {
	io.ReadCloser
	timer *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.timer.Reset(silence)
	return w.ReadCloser.Read(p)
}

func (b *bucket) explain(r *http.Response) error {
	var said struct{ Code, Message string }
	_ = xml.NewDecoder(io.LimitReader(r.Body, 16<<10)).Decode(&said) // the status is enough
	why := strings.TrimSuffix(b.hideKeys(strings.TrimSuffix(cmp.Or(said.Code, r.Status)+": "+said.Message, ": ")), ".")
	switch region := r.Header.Get("X-Amz-Bucket-Region"); {
	case r.StatusCode >= 500 || r.StatusCode == http.StatusTooManyRequests || said.Code == "RequestTimeout":
		return errors.New(why)
	case r.StatusCode == http.StatusPreconditionFailed:
		return refusal{errChanged}
	case region != "" && region != b.region:
		why += ". Set AWS_REGION=" + region
	case r.StatusCode == http.StatusForbidden && b.keys.AccessKeyID == "":
		why += ". No keys are in the AWS variables or files. " + exportHint
	}
	return refusal{errors.New(why)}
}

// hideKeys is for a server that repeats them.
func (b *bucket) hideKeys(text string) string {
	for _, key := range []string{b.keys.SessionToken, b.keys.SecretAccessKey, b.keys.AccessKeyID} {
		if key != "" {
			text = strings.ReplaceAll(text, key, "***")
		}
	}
	return text
}
