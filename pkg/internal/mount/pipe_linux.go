package mount

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// widen lets a pipe hold a block, so that its two ends take fewer turns. It works without.
func widen(pipe io.Reader) {
	if conn, is := pipe.(syscall.Conn); is {
		if raw, err := conn.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, blockBytes) })
		}
	}
}
