//go:build interop && linux

package remote

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"logtool/scripts/internal/server"
)

// With one file, no later failure hides what the cut was taken for.
const oneSegment, segmentBytes = "@/big/big-0/00000000000000000000.log", bigBytes / bigSegments

func TestACutConnectionIsNotDamage(t *testing.T) {
	onBoth(t, func(t *testing.T, p *place) {
		p.cutAt.Store(segmentBytes / 2)
		if r := p.run(t, "verify", "--json", oneSegment).want(t, 2, "the connection"); strings.Contains(r.stdout, `"code"`) {
			t.Errorf("it has findings: %s", r.stdout)
		}
		p.sent.Store(0)
		if r := p.run(t, "dump", "--grep", "absent", oneSegment).want(t, 2, "the connection"); strings.Count(r.stderr, "\n") != 1 {
			t.Errorf("it says more than the cause: %s", r.stderr)
		}
	})
}

func TestARequestIsTriedAgain(t *testing.T) {
	p := overS3(t)
	p.cutAt.Store(segmentBytes / 2)
	p.heals.Store(true)
	if p.run(t, "verify", "--json", oneSegment).want(t, 0, `"findings":[]`); p.cutAt.Load() != 0 {
		t.Error("nothing was cut")
	}
}

func TestWritersPointToOutput(t *testing.T) {
	onBoth(t, func(t *testing.T, p *place) {
		for _, args := range [][]string{
			{"recover", "@/" + torn}, {"recover", "@/clean"}, {"undo", "@/clean/orders-0"}, {"append", "@/new-0"},
			{"truncate", "@/clean/orders-0", "--to", "5"}, {"adopt", data + "/clean/orders-1", "@/clean/empty-0"},
		} {
			p.run(t, args...).want(t, 2, p.root, "--output")
		}
		p.run(t, "recover", data+"/"+torn, "--undo-dir", "@/undo").want(t, 2, "--undo-dir")
		p.run(t, "dump", "--follow", "@/clean/orders-0").want(t, 2, "--follow")
		p.run(t, "verify", "@/absent").want(t, 2, p.root+"/absent", "does not exist")
	})
}

func TestRefusedLogin(t *testing.T) {
	p := overSSH(t)
	p.run(t, "verify", "ssh://stranger"+data).want(t, 2, "ssh://stranger: ", "Permission denied")
	for _, command := range [][]string{{"verify"}, {"kafka-dump-log", "--files"}} {
		if r := p.run(t, append(command, "ssh://me:hunter2@broker/0.log")...); !strings.Contains(r.stderr, "no password") || strings.Contains(r.stdout+r.stderr, "hunter2") {
			t.Error(r)
		}
	}
	p.env = []string{"PATH=" + t.TempDir()}
	p.run(t, "verify", "@/clean").want(t, 2, `"ssh": executable file not found`)
}

func TestBucketsAndKeys(t *testing.T) {
	p := overS3(t)
	p.run(t, "verify", "s3://absent/orders-0").want(t, 2, "s3://absent/orders-0", "NoSuchBucket")
	p.run(t, "verify", "s3://"+store.KeyID+":"+store.Secret+"@backups/kafka").want(t, 2, "no keys")
	sound := p.env
	for text, variables := range map[string][]string{
		"SignatureDoesNotMatch": {"AWS_SECRET_ACCESS_KEY=" + store.Secret + "x"},
		"No keys":               {"AWS_SECRET_ACCESS_KEY=", "AWS_ACCESS_KEY_ID="},
		"only one of":           {"AWS_ACCESS_KEY_ID="},
		`no profile "absent"`:   {"AWS_PROFILE=absent"},
		"no keys in it":         {"AWS_ENDPOINT_URL=http://me:" + store.Secret + "@" + server.Address(store.Port)},
	} {
		p.env = append(sound[:len(sound):len(sound)], variables...)
		p.run(t, "verify", "@/clean").want(t, 2, text)
	}

	home := t.TempDir()
	write := func(name, text string) {
		check(t, os.WriteFile(filepath.Join(home, ".aws", name), []byte(text), 0o600))
	}
	check(t, os.Mkdir(filepath.Join(home, ".aws"), 0o700))
	write("config", "[default]\nregion = wrong\n[profile ops]\nregion = eu-west-1\ns3 =\n  max_concurrent_requests = 4\n")
	write("credentials", fmt.Sprintf("[ops]\naws_access_key_id = %s\naws_secret_access_key = %s\n", store.KeyID, store.Secret))
	p.env = []string{"HOME=" + home, "AWS_PROFILE=ops", "AWS_ENDPOINT_URL=http://" + server.Address(store.Port)}
	p.run(t, "verify", "@/clean/orders-0").want(t, 0)
	write("credentials", "[ops]\n"+store.Secret+"\n")
	p.run(t, "verify", "@/clean/orders-0").want(t, 2, ".aws/credentials")
}
