//go:build unix

package faults

import (
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/workflows"
)

const (
	pastTheLease = workflows.HeartbeatTimeout + 4*time.Second
	outage       = 2 * time.Second
)

// fault holds a request at a point, strikes a blow meanwhile, and then gives the request its ending.
type fault struct {
	name string
	at   point
	blow func(*site, held)
	then ending
}

var killAfterTaking = fault{"kill the sender, after Gmail took the mail", taken, killSender, answer}

var faults = []fault{
	{"kill the sender, before its claim", preparing, killSender, answer},
	{"kill the sender, before Gmail took the mail", posted, killSender, reset},
	{"kill the sender, and Gmail takes the mail late", posted, both(killSender, hang), answer},
	killAfterTaking,
	{"kill a worker in a model call", thinking, killSender, answer},
	{"freeze the sender, before its claim", preparing, freezeSender, answer},
	{"freeze the sender, while Gmail limits it", posted, freezeSender, limit},
	{"freeze the sender, after Gmail took the mail", taken, freezeSender, answer},
	{"freeze a worker in a model call", thinking, freezeSender, answer},
	{"stop the sender with SIGTERM", posted, stopSender, answer},
	{"kill an API", taken, killAPI, answer},
	{"restart Temporal, before a claim", preparing, restartTemporal, answer},
	{"restart Temporal, after Gmail took the mail", taken, restartTemporal, answer},
	{"restart Postgres, before a claim", preparing, restartPostgres, answer},
	{"restart Postgres, after Gmail took the mail", taken, restartPostgres, answer},
	{"Gmail hangs, before taking the mail", posted, hang, reset},
	{"Gmail hangs, after taking the mail", taken, hang, reset},
	{"Gmail resets, before taking the mail", posted, nil, reset},
	{"Gmail resets, halfway through its answer", taken, nil, cut},
	{"Gmail fails, before taking the mail", posted, nil, fail},
	{"Gmail fails, after taking the mail", taken, nil, fail},
	{"Gmail refuses the mail", posted, nil, refuse},
	{"the model hangs", thinking, hang, reset},
	{"the model resets, halfway through its answer", thinking, nil, cut},
	{"the model fails", thinking, nil, fail},
}

func (f fault) strike(s *site, request held) {
	request.ending = f.then
	if f.blow != nil {
		f.blow(s, request)
	}
	request.release()
}

func both(first, second func(*site, held)) func(*site, held) {
	return func(s *site, request held) {
		first(s, request)
		second(s, request)
	}
}

func hang(*site, held) { time.Sleep(pastTheLease) }

func killSender(_ *site, request held) { request.from.end(syscall.SIGKILL, func() {}) }

// The blows below let the request go while they last, so that its sender has an answer that it cannot yet record.

func stopSender(_ *site, request held) { request.from.end(syscall.SIGTERM, request.release) }

func freezeSender(_ *site, request held) { request.from.freeze(pastTheLease, request.release) }

func killAPI(s *site, request held) {
	s.apis[int(s.apiKills.Add(1))%len(s.apis)].end(syscall.SIGKILL, request.release)
}

func restartTemporal(s *site, request held) {
	s.restartingTemporal.Lock()
	defer s.restartingTemporal.Unlock()
	s.temporal.Kill()
	request.release()
	time.Sleep(outage)
	s.temporal.Start()
}

func restartPostgres(s *site, request held) {
	s.restartingPostgres.Lock()
	defer s.restartingPostgres.Unlock()
	assert.NoError(s.t, s.postgres.Crash())
	request.release()
	time.Sleep(outage)
	assert.NoError(s.t, s.postgres.Start())
}
