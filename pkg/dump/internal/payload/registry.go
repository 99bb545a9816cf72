package payload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	tries    = 3
	patience = 8 * time.Second // for each
)

// registry asks a schema registry for each schema when it is first needed.
type registry struct {
	ctx  context.Context
	base string // with no login, so that no message can hold one
	user *url.Userinfo
}

// IsURL reports whether a source is a registry's address.
func IsURL(source string) bool {
	scheme, _, found := strings.Cut(strings.TrimSpace(source), "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// OfRegistry gives the schemas at a URL, which may hold USER:PASSWORD@.
func OfRegistry(ctx context.Context, address string) (*Catalog, error) {
	r := &registry{ctx: ctx}
	scheme, rest, _ := strings.Cut(strings.TrimSpace(address), "://")
	// API secrets hold slashes, which a URL's parser would take for the start of the path.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		r.user, rest = url.UserPassword(unescape(user), unescape(password)), rest[at+1:]
	}
	r.base = scheme + "://" + strings.TrimRight(rest, "/")
	if u, err := url.Parse(r.base); err != nil || u.Host == "" || strings.ContainsAny(rest, "?#") {
		return nil, errors.New("--schemas: the URL is not of the form http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH]")
	}
	return newCatalog(r), nil
}

func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

func (r *registry) byID(id uint32) (*schema, error) {
	if id >= 1<<31 { // a registry cannot even parse it
		return nil, nil
	}
	return r.get(fmt.Sprint("/schemas/ids/", id))
}

func (r *registry) byReference(_ *schema, to reference) (*schema, error) {
	return r.get(fmt.Sprintf("/subjects/%s/versions/%d?deleted=true", url.PathEscape(to.Subject), to.Version))
}

func (*registry) beside(string) (string, bool) { return "", false }

func (r *registry) get(path string) (*schema, error) {
	s, err := backoff.Retry(r.ctx, func() (*schema, error) { return r.try(path) }, backoff.WithMaxTries(tries))
	if errors.Is(err, errLargeSchema) {
		return nil, errLargeSchema
	} else if err != nil {
		return nil, failure{fmt.Errorf("the schema registry at %s: %w", r.base, err)}
	}
	return s, nil
}

// try repeats nothing of an answer but its status, since a server may quote the login.
func (r *registry) try(path string) (*schema, error) {
	request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, r.base+path, nil)
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	if password, given := r.user.Password(); given {
		request.SetBasicAuth(r.user.Username(), password)
	}
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot be reached: %w. If Kafka is down, give --schemas the _schemas-0 directory", errors.Unwrap(err))
	}
	defer response.Body.Close()
	const maxAnswer = 4 * maxSchemaBytes
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	status := fmt.Errorf("it answers %s with %d %s", path, response.StatusCode, http.StatusText(response.StatusCode))
	s := new(schema)
	switch code := response.StatusCode; {
	case err != nil:
		return nil, err
	case code == http.StatusNotFound:
		return nil, nil
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return nil, backoff.Permanent(fmt.Errorf("%w; the login goes in the URL, as USER:PASSWORD@HOST", status))
	case code >= http.StatusInternalServerError || code == http.StatusTooManyRequests:
		return nil, status
	case code != http.StatusOK:
		return nil, backoff.Permanent(status)
	case len(body) == maxAnswer:
		return nil, backoff.Permanent(errLargeSchema)
	case json.Unmarshal(body, s) != nil || s.Text == "":
		return nil, backoff.Permanent(fmt.Errorf("its answer to %s is no schema; is that a registry's address?", path))
	}
	return s, nil
}
