package model

import "time"

// SetIdleTimeout shortens the idle timeout.
func (m *Model) SetIdleTimeout(idleTimeout time.Duration) { m.endpoint.idleTimeout = idleTimeout }

// Divert keeps all that follows from the configured address, which a test must not call, and sends the requests to another.
func (m *Model) Divert(baseURL string) *Model {
	m.endpoint.BaseURL = baseURL
	m.Provider = m.endpoint.provider()
	return m
}
