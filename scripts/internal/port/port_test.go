package port

import (
	"net"
	"runtime"
	"strconv"
	"testing"
)

func TestAPortIsGivenOutOnceAndCanBeBound(t *testing.T) {
	given := map[int]bool{}
	for range 3 {
		ports, err := Reserve(2)
		if err != nil || len(ports) != 2 {
			t.Fatal(ports, err)
		}
		for _, port := range ports {
			listener, err := net.Listen("tcp4", "127.0.0.1:"+strconv.Itoa(port))
			if err != nil || listener.Close() != nil || given[port] {
				t.Fatalf("port %d after %v: %v", port, given, err)
			}
			given[port] = true
		}
		runtime.GC() // which closes a socket that nothing refers to
	}
}
