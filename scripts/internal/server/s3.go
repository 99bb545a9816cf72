//go:build linux

package server

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"logtool/scripts/internal/port"
)

// S3 is a SeaweedFS server with one user.
type S3 struct {
	Server
	KeyID, Secret string
}

// StartS3 starts one, with an empty bucket.
func StartS3(dir, bucket string) (*S3, error) {
	parts := []string{"s3", "master", "volume", "filer"}
	ports, err := port.Reserve(2 * len(parts))
	if err != nil {
		return nil, err
	}
	s := &S3{Server{Port: ports[0], dir: dir}, rand.Text(), rand.Text()}
	users := fmt.Sprintf(`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin","Read","Write","List"]}]}`, s.KeyID, s.Secret)
	if err := os.WriteFile(s.path("users.json"), []byte(users), 0o600); err != nil {
		return nil, err
	}
	args := []string{
		"server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none", "-dir=" + dir,
		"-master.volumeSizeLimitMB=1024", "-volume.max=32", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=users.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
	}
	for i, part := range parts {
		args = append(args, "-"+part+".port="+strconv.Itoa(ports[2*i]), "-"+part+".port.grpc="+strconv.Itoa(ports[2*i+1]))
	}
	return s, s.start(func() error { return run(s.Rclone("mkdir", "--retries=1", "--low-level-retries=1", ":s3:"+bucket)) }, "weed", args...)
}

// Env names the server, as reached through a port, and its user's keys.
func (s *S3) Env(port int) []string {
	return []string{"HOME=" + s.dir, "AWS_ENDPOINT_URL=http://" + Address(port), "AWS_ACCESS_KEY_ID=" + s.KeyID, "AWS_SECRET_ACCESS_KEY=" + s.Secret}
}

// Rclone is a command in which ":s3:BUCKET/KEY" lies on this server.
func (s *S3) Rclone(args ...string) *exec.Cmd {
	c := exec.Command("rclone", args...)
	c.Env = []string{
		"HOME=" + s.dir, "RCLONE_CONFIG=" + os.DevNull, "AWS_EC2_METADATA_DISABLED=true", "RCLONE_S3_PROVIDER=SeaweedFS",
		"RCLONE_S3_ENDPOINT=http://" + Address(s.Port), "RCLONE_S3_ACCESS_KEY_ID=" + s.KeyID, "RCLONE_S3_SECRET_ACCESS_KEY=" + s.Secret,
	}
	return c
}

// Upload copies a directory's files to BUCKET/PREFIX.
func (s *S3) Upload(dir, to string) error {
	return run(s.Rclone("copy", "--transfers=8", "--no-check-dest", "--s3-no-head", "--s3-no-check-bucket", dir, ":s3:"+to))
}
