package script

import (
	"encoding/gob"
	"encoding/json"
	"fmt"
	"os"
)

// Main serves one script and exits, if this process was started for that. Otherwise it returns at once.
// It must come first in main, and in the TestMain of a package whose tests use a Runner.
func Main() {
	if len(os.Args) != 2 || os.Args[1] != subprocessFlag {
		return
	}
	limits, err := confine()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot confine the script:", err)
		os.Exit(1)
	}
	parent := connect()
	parent.tell(notice{})
	end := interpret(*(<-parent.orders).Program, parent, limits)
	parent.tell(notice{End: &end})
	os.Exit(0)
}

// server is the subprocess's way to its parent.
type server struct {
	orders  chan order
	notices *gob.Encoder
}

// connect reads even while the script computes: the pipe's closing is how it learns that the server has died.
func connect() *server {
	parent := &server{orders: make(chan order, 1), notices: gob.NewEncoder(os.Stdout)}
	go func() {
		orders := gob.NewDecoder(os.Stdin)
		for {
			var next order
			if orders.Decode(&next) != nil {
				os.Exit(1)
			}
			parent.orders <- next
		}
	}()
	return parent
}

func (s *server) tell(news notice) {
	if s.notices.Encode(news) != nil {
		os.Exit(1)
	}
}

// ask waits for the outcomes of calls. Later is how many more their batch has.
func (s *server) ask(calls []Call, later int) []json.RawMessage {
	s.tell(notice{Calls: calls, Later: later})
	return (<-s.orders).Outcomes
}
