//go:build unix

package faults

import (
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/testing/storetest"
)

// outages last for -outage, and strike whatever is in flight as well as the request that they hold.
var outages = []fault{
	{"the service refuses connections for long", preparing, long(func(s *site, request held) { s.mailDoors.shut(request.release) }), answer},
	{"the service fails every request for long", preparing, long(failEverything), fail},
	{"Temporal is away for long", taken, long(func(s *site, request held) { s.restartTemporal(request, *longOutage) }), answer},
	{"Postgres is away for long", taken, long(func(s *site, request held) { s.restartPostgres(request, *longOutage) }), answer},
	{"every worker is away for long", preparing, long(killWorkers), answer},
}

var modelOutage = fault{"the model refuses connections for long", thinking, long(func(s *site, request held) { s.modelDoors.shut(request.release) }), answer}

// long stops the runs' clocks while the blow lasts.
func long(blow func(*site, held)) func(*site, held) {
	return func(s *site, request held) {
		s.away.Add(1)
		defer s.away.Add(-1)
		blow(s, request)
	}
}

func failEverything(s *site, request held) {
	s.failing.Add(1)
	defer s.failing.Add(-1)
	request.release()
	time.Sleep(*longOutage)
}

func killWorkers(s *site, _ held) {
	var away sync.WaitGroup
	for _, worker := range s.processes[apiCount:] {
		away.Go(func() { worker.end(syscall.SIGKILL, func() { time.Sleep(*longOutage) }) })
	}
	away.Wait()
}

// doors are the ports at which the processes reach one service.
type doors struct {
	mutex sync.Mutex
	all   []*door
}

// door is a listener that can drop its connections, refuse new ones for a while, and then go on at the same address.
type door struct {
	site    *site
	address net.Addr
	arrived chan net.Conn

	mutex    sync.Mutex
	listener net.Listener
	open     map[net.Conn]bool
}

func (d *doors) add(s *site) net.Listener {
	added := &door{site: s, address: must(net.ResolveTCPAddr("tcp", storetest.FreeAddress(s.t)))(s.t), arrived: make(chan net.Conn), open: map[net.Conn]bool{}}
	require.NoError(s.t, added.listen())
	s.t.Cleanup(func() { _ = added.Close() })
	d.all = append(d.all, added)
	return added
}

func (d *doors) shut(meanwhile func()) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, each := range d.all {
		_ = each.Close()
	}
	meanwhile()
	time.Sleep(*longOutage)
	for _, each := range d.all {
		assert.NoError(each.site.t, each.listen())
	}
}

func (d *door) listen() error {
	ctx := d.site.t.Context()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", d.address.String())
	if err != nil {
		return err
	}
	d.mutex.Lock()
	d.listener = listener
	d.mutex.Unlock()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			d.mutex.Lock()
			d.open[conn] = true
			d.mutex.Unlock()
			select {
			case d.arrived <- visitor{conn, d}:
			case <-ctx.Done():
			}
		}
	}()
	return nil
}

func (d *door) Accept() (net.Conn, error) {
	select {
	case conn := <-d.arrived:
		return conn, nil
	case <-d.site.t.Context().Done():
		return nil, net.ErrClosed
	}
}

func (d *door) Addr() net.Addr { return d.address }

func (d *door) Close() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	err := d.listener.Close()
	for conn := range d.open {
		_ = conn.Close()
	}
	return err
}

// visitor is a connection that its door forgets once it is closed.
type visitor struct {
	net.Conn
	door *door
}

func (v visitor) Close() error {
	v.door.mutex.Lock()
	defer v.door.mutex.Unlock()
	delete(v.door.open, v.Conn)
	return v.Conn.Close()
}
