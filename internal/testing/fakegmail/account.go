package fakegmail

import (
	"net/http"
	"strings"
)

// AddAccount returns a second account behind the same addresses. A request goes to the one whose token it has.
func (s *Server) AddAccount(address string) *Server {
	other := New(s.t)
	other.SetAddress(address)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.others = append(s.others, other)
	return other
}

// otherAccount returns the added account for which a request is meant, or nil.
func (s *Server) otherAccount(w http.ResponseWriter, r *http.Request) *Server {
	s.mu.Lock()
	others := s.others
	s.mu.Unlock()
	for _, other := range others {
		token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		if !isBearer {
			form := readForm(w, r)
			token = form.Get("refresh_token") + form.Get("token")
		}
		if other.knows(token) {
			return other
		}
	}
	return nil
}

func (s *Server) knows(token string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, granted := s.oauth.grants[token]
	return granted || s.oauth.accessTokens[token] != ""
}
