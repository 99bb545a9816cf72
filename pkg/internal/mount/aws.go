package mount

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"gopkg.in/ini.v1"

	"logtool/pkg/internal/source"
)

const exportHint = `For a role or a single sign-on, first run: eval "$(aws configure export-credentials --format env)"`

// dialS3 sets a bucket up from the AWS variables and files. It asks no other
// service for keys, and follows no redirection, so only the endpoint is called.
func dialS3(name string) (protocol, error) {
	profile, err := readProfile()
	if err != nil {
		return nil, err
	}
	b := &bucket{region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"], "us-east-1")}
	b.keys = credentials.Credentials{AccessKeyID: os.Getenv("AWS_ACCESS_KEY_ID"), SecretAccessKey: os.Getenv("AWS_SECRET_ACCESS_KEY"), SessionToken: os.Getenv("AWS_SESSION_TOKEN")}
	if b.keys.AccessKeyID+b.keys.SecretAccessKey == "" {
		b.keys = credentials.Credentials{AccessKeyID: profile["aws_access_key_id"], SecretAccessKey: profile["aws_secret_access_key"], SessionToken: profile["aws_session_token"]}
	}
	if (b.keys.AccessKeyID == "") != (b.keys.SecretAccessKey == "") {
		return nil, errors.New("only one of the access key id and the secret key is set")
	}
	if b.base, err = bucketURL(name, b.region, cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"])); err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, MaxIdleConnsPerHost: allBlocks, IdleConnTimeout: time.Minute}
	if bundle := cmp.Or(os.Getenv("AWS_CA_BUNDLE"), profile["ca_bundle"]); bundle != "" {
		pem, err := os.ReadFile(bundle)
		if transport.TLSClientConfig = (&tls.Config{RootCAs: x509.NewCertPool()}); !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, cmp.Or(err, fmt.Errorf("%s: holds no certificate", bundle))
		}
	}
	b.transport = transport
	return b, nil
}

func bucketURL(name, region, endpoint string) (string, error) {
	if endpoint != "" {
		u, err := url.Parse(endpoint)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(endpoint, "@?#") {
			return "", errors.New("the endpoint must have the form https://HOST[:PORT], with no keys in it")
		}
		return strings.TrimSuffix(endpoint, "/") + "/" + name, nil
	}
	if strings.Trim(region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return "", fmt.Errorf("%q is not a region", region)
	}
	host := "s3." + region + ".amazonaws.com"
	if strings.HasPrefix(region, "cn-") {
		host += ".cn"
	}
	if strings.ContainsAny(name, "._") || name != strings.ToLower(name) { // no certificate covers it as a host name
		return "https://" + host + "/" + name, nil
	}
	return "https://" + name + "." + host, nil
}

// readProfile merges a profile's settings from the two files. Either may be absent.
func readProfile() (map[string]string, error) {
	home, _ := os.UserHomeDir() // without one there are no such files
	name, settings, found := cmp.Or(os.Getenv("AWS_PROFILE"), "default"), map[string]string{}, false
	for _, file := range []struct{ variable, name, prefix string }{{"AWS_CONFIG_FILE", "config", "profile "}, {"AWS_SHARED_CREDENTIALS_FILE", "credentials", ""}} {
		path := cmp.Or(os.Getenv(file.variable), filepath.Join(cmp.Or(home, os.DevNull), ".aws", file.name))
		data, err := os.ReadFile(path)
		if source.Missing(err) || err != nil && home == "" {
			continue
		} else if err != nil {
			return nil, err
		}
		parsed, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true, SpaceBeforeInlineComment: true}, data)
		if err != nil { // its words quote the line, which may hold a key
			return nil, fmt.Errorf("%s: has a line that is neither [PROFILE] nor NAME = VALUE", path)
		}
		for _, section := range parsed.Sections() {
			if section.Name() == file.prefix+name || section.Name() == name && name == "default" {
				found = true
				maps.Copy(settings, section.KeysHash())
			}
		}
	}
	if !found && name != "default" {
		return nil, fmt.Errorf("AWS_PROFILE: the AWS files have no profile %q", name)
	}
	return settings, nil
}
