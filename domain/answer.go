package domain

// AcceptanceRule is a condition in CEL that a run's answer must satisfy.
type AcceptanceRule struct {
	Require string `json:"require" doc:"CEL over answer (text), output (the answer as JSON) and executed (the number of actions carried out)."`
	Message string `json:"message,omitempty" doc:"What the agent is told if it does not hold."`
}
