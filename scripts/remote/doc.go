// Package remote tests logtool on ssh:// and s3:// paths, against real servers.
// The tests have the build tag interop, and need OpenSSH, rclone and SeaweedFS's weed.
package remote
