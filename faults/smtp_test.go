//go:build unix

package faults

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/mail"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/mailserver"
)

// mailServer is a real Dovecot behind proxies that can be trapped. It stands for both kinds of provider at once: it files its own
// copy of every other mail, and leaves the rest to Countersign.
type mailServer struct {
	*mailserver.Server
	user *mailserver.User
	// filed holds the subject of each mail that the server put in Sent.
	filed sync.Map
}

func (s *site) connectMailServer() {
	if runtime.GOOS != "linux" {
		s.t.Skip("only Linux says which process holds a connection")
	}
	server := mailserver.Start(s.t, mailserver.Options{})
	s.smtp = &mailServer{Server: server, user: server.AddUser("owner@example.org")}
	server.Sink.Follow(mailserver.Rules{Accepted: func(taken mailserver.Received) {
		if len(server.Sink.Received())%2 == 0 && !s.traps.isSet(filing) {
			s.smtp.filed.Store(s.header(taken.Raw, "Subject"), true)
			s.smtp.user.Put(mailserver.Sent, taken.Raw)
		}
	}})
	request := s.smtp.user.Connection()
	request["imap"], request["smtp"] = s.proxy(server.IMAP, s.passIMAP), s.proxy(server.Submission, s.passSMTP)
	must(s.api.Connect(s.t.Context(), domain.ProviderIMAP, request))(s.t)
}

func (s *site) header(raw []byte, name string) string {
	return must(mail.ReadMessage(bytes.NewReader(raw)))(s.t).Header.Get(name)
}

// proxy listens in front of one of the server's ports, and returns the settings that lead there.
func (s *site) proxy(port int, pass func(from *process, client, server net.Conn)) map[string]any {
	listener := s.mailDoors.add(s)
	serve := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := s.smtp.Dial(s.t.Context(), "tcp", fmt.Sprint(":", port))
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		if from := s.holderOf(client); from != nil { // Otherwise it has died already.
			pass(from, client, server)
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	return map[string]any{"host": mailserver.Host, "port": portOf(listener.Addr()), "security": "none"}
}

func portOf(address net.Addr) uint16 { return netip.MustParseAddrPort(address.String()).Port() }

// holderOf finds which of our processes made a connection. They all have the same servers, since those belong to the account.
func (s *site) holderOf(client net.Conn) *process {
	near, far := fmt.Sprintf(":%04X", portOf(client.RemoteAddr())), fmt.Sprintf(":%04X", portOf(client.LocalAddr()))
	for range 3 { // The table can skip a line when it changes while it is read.
		table, _ := os.ReadFile("/proc/self/net/tcp")
		for line := range strings.Lines(string(table)) {
			columns := strings.Fields(line)
			if !strings.HasSuffix(columns[1], near) || !strings.HasSuffix(columns[2], far) {
				continue
			}
			for _, p := range s.processes {
				files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.pid.Load()))
				if slices.ContainsFunc(files, func(file string) bool { target, _ := os.Readlink(file); return target == "socket:["+columns[9]+"]" }) {
					return p
				}
			}
		}
	}
	return nil
}

func (s *site) passIMAP(from *process, client, server net.Conn) {
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	for lines := bufio.NewReader(client); ; {
		line, err := lines.ReadString('\n')
		if err != nil || strings.Contains(line, " APPEND ") && s.traps.spring(s.t.Context(), filing, from) != answer {
			return
		}
		_, _ = io.WriteString(server, line)
	}
}

// smtpEndings are the replies to a mail that the server has not taken.
var smtpEndings = map[ending]string{fail: "451 4.3.0 Local error\r\n", limit: "450 4.7.0 Slow down\r\n", refuse: "554 5.7.1 Refused\r\n"}

// passSMTP passes on a mail only once it has all of it, so that what has been posted arrives even if its sender has died.
func (s *site) passSMTP(from *process, client, server net.Conn) {
	commands, replies := bufio.NewReader(client), bufio.NewReader(server)
	exchange := func(request string) string {
		_, _ = io.WriteString(server, request)
		return readUntil(replies, func(line string) bool { return len(line) < 4 || line[3] != '-' })
	}
	for reply := exchange(""); reply != ""; {
		_, _ = io.WriteString(client, reply)
		isData := strings.HasPrefix(reply, "354")
		request := readUntil(commands, func(line string) bool { return !isData || line == ".\r\n" })
		if request == "" {
			return
		}
		if s.failing.Load() > 0 || strings.HasPrefix(request, "RCPT") && s.traps.spring(s.t.Context(), preparing, from) != answer {
			_, _ = io.WriteString(client, "421 4.3.2 Service not available\r\n")
			return
		}
		if !isData {
			reply = exchange(request)
			continue
		}
		s.passing.Add(1)
		if end := s.traps.spring(s.t.Context(), posted, from); end != answer {
			s.passing.Add(-1)
			_, _ = io.WriteString(client, smtpEndings[end])
			return
		}
		reply = exchange(request)
		s.passing.Add(-1)
		if end := s.traps.spring(s.t.Context(), taken, from); end != answer {
			// A failure now is that of a server which has passed the mail on, and lost the next one's answer.
			_, _ = io.WriteString(client, map[ending]string{cut: "25", fail: "421 4.4.2 Connection to the relay was lost\r\n"}[end])
			return
		}
	}
}

// readUntil returns the lines up to the last one, or "" if the connection ends first.
func readUntil(from *bufio.Reader, last func(line string) bool) string {
	for text := ""; ; {
		line, err := from.ReadString('\n')
		if err != nil {
			return ""
		}
		if text += line; last(line) {
			return text
		}
	}
}

// takenBySMTP returns what left the server, with the copies that Sent has of each.
func (s *site) takenBySMTP() (mails []sent) {
	copies := map[string]int{}
	for _, stored := range s.smtp.user.Mails(mailserver.Sent) {
		copies[s.header(stored.Raw, "Message-ID")]++
	}
	for _, received := range s.smtp.Sink.Received() {
		id := s.header(received.Raw, "Message-ID")
		mail := s.readMail(id, received.Raw)
		_, filed := s.smtp.filed.Load(mail.subject)
		mail.to, mail.copies, mail.traceless = strings.Join(received.To, " "), copies[id], !filed
		mails = append(mails, mail)
		delete(copies, id)
	}
	for id := range copies {
		mails = append(mails, sent{subject: "a copy in Sent of " + id + ", which never left"})
	}
	return mails
}
