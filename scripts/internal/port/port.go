// Package port gives out ports on 127.0.0.1 for servers that bind them later, and
// again after each restart.
package port

import (
	"errors"
	"fmt"
	"net"
	"sync"
)

// Systems take the ports of outgoing connections, and of listeners on port 0, from above these.
const first, last = 20000, 32767

// claims are UDP sockets, each of which marks the TCP port of its number as given
// out, to this process and to others.
var claims struct {
	sync.Mutex
	held []*net.UDPConn
}

// Reserve returns n ports on which nothing listens. No other call gets them for as
// long as this process lives.
func Reserve(n int) (ports []int, err error) {
	claims.Lock()
	defer claims.Unlock()
	for port := first; port <= last && len(ports) < n; port++ {
		if err = claim(port); err == nil {
			ports = append(ports, port)
		}
	}
	if len(ports) < n {
		return nil, errors.Join(fmt.Errorf("fewer than %d ports from %d to %d are free", n, first, last), err)
	}
	return ports, nil
}

func claim(port int) error {
	loopback := net.IPv4(127, 0, 0, 1)
	mark, err := net.ListenUDP("udp4", &net.UDPAddr{IP: loopback, Port: port})
	if err != nil {
		return err
	}
	probe, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: loopback, Port: port})
	if err != nil {
		return errors.Join(err, mark.Close())
	}
	claims.held = append(claims.held, mark)
	return probe.Close()
}
