//go:build unix

package faults

import (
	"slices"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/workflows"
)

const (
	pastTheLease = workflows.HeartbeatTimeout + 4*time.Second
	shortOutage  = 2 * time.Second
)

// fault holds a request at a point, strikes a blow meanwhile, and then gives the request its ending.
type fault struct {
	name string
	at   point
	blow func(*site, held)
	then ending
}

var killAfterTaking = fault{"kill the sender, after the service took the mail", taken, killSender, answer}

// sendFaults are for Gmail and for SMTP alike.
var sendFaults = []fault{
	{"kill the sender, before its claim", preparing, killSender, answer},
	{"kill the sender, before the service took the mail", posted, killSender, reset},
	{"kill the sender, and the service takes the mail late", posted, both(killSender, hang), answer},
	killAfterTaking,
	{"freeze the sender, before its claim", preparing, freezeSender, answer},
	{"freeze the sender, while the service limits it", posted, freezeSender, limit},
	{"freeze the sender, after the service took the mail", taken, freezeSender, answer},
	{"stop the sender with SIGTERM", posted, stopSender, answer},
	{"kill an API", taken, killAPI, answer},
	{"restart Temporal, before a claim", preparing, restartTemporal, answer},
	{"restart Temporal, after the service took the mail", taken, restartTemporal, answer},
	{"restart Postgres, before a claim", preparing, restartPostgres, answer},
	{"restart Postgres, after the service took the mail", taken, restartPostgres, answer},
	{"the service hangs, before taking the mail", posted, hang, reset},
	{"the service hangs, after taking the mail", taken, hang, reset},
	{"the service resets, before taking the mail", posted, nil, reset},
	{"the service resets, halfway through its answer", taken, nil, cut},
	{"the service fails, before taking the mail", posted, nil, fail},
	{"the service fails, after taking the mail", taken, nil, fail},
	{"the service refuses the mail", posted, nil, refuse},
}

var modelFaults = []fault{
	{"kill a worker in a model call", thinking, killSender, answer},
	{"freeze a worker in a model call", thinking, freezeSender, answer},
	{"the model hangs", thinking, hang, reset},
	{"the model resets, halfway through its answer", thinking, nil, cut},
	{"the model fails", thinking, nil, fail},
}

var filingFaults = []fault{
	{"kill the sender, as it files its copy", filing, killSender, reset},
	{"IMAP resets, as the copy is filed", filing, nil, reset},
}

// service is what mail is sent through.
type service string

const (
	gmail service = "Gmail"
	smtp  service = "SMTP"
)

var faults = map[service][]fault{gmail: slices.Concat(sendFaults, modelFaults), smtp: slices.Concat(sendFaults, filingFaults)}

var longFaults = map[service][]fault{gmail: append(slices.Clone(outages), modelOutage), smtp: outages}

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

func restartTemporal(s *site, request held) { s.restartTemporal(request, shortOutage) }

func restartPostgres(s *site, request held) { s.restartPostgres(request, shortOutage) }

func (s *site) restartTemporal(request held, outage time.Duration) {
	s.restartingTemporal.Lock()
	defer s.restartingTemporal.Unlock()
	s.temporal.Kill()
	request.release()
	time.Sleep(outage)
	s.temporal.Start()
}

func (s *site) restartPostgres(request held, outage time.Duration) {
	s.restartingPostgres.Lock()
	defer s.restartingPostgres.Unlock()
	assert.NoError(s.t, s.postgres.Crash())
	request.release()
	time.Sleep(outage)
	assert.NoError(s.t, s.postgres.Start())
}
