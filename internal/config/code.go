package config

import (
	"cmp"
	"time"

	"github.com/countersign/countersign/domain"
)

const (
	// defaultCodeTimeout is how long one call of code_run may take, unless the config sets `code.timeout`.
	defaultCodeTimeout = domain.Duration(30 * time.Second)
	// maxCodeTimeout leaves code time to wait for its turn and still end within its step.
	maxCodeTimeout = domain.Duration(5 * time.Minute)
)

// Code holds the settings of code_run.
type Code struct {
	// Python is the interpreter, such as that of a virtual environment with more packages. Default: the system's python3.
	Python string `yaml:"python"`
	// Timeout is how long one call may run, at most [maxCodeTimeout]. Default: [defaultCodeTimeout].
	Timeout domain.Duration `yaml:"timeout"`
}

// TimeLimit returns how long one call may run.
func (c Code) TimeLimit() time.Duration { return time.Duration(cmp.Or(c.Timeout, defaultCodeTimeout)) }

func (c Code) check() error {
	if c.Timeout > maxCodeTimeout {
		return domain.Invalidf("code.timeout", "must be at most %s", maxCodeTimeout)
	}
	return nil
}

// Browser holds the settings of the browser tools. The sites that they may visit unasked are those of WebFetch.
type Browser struct {
	// Chromium is the program to start. Default: chromium or google-chrome, on PATH.
	Chromium string `yaml:"chromium"`
}
