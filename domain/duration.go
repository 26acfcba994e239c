package domain

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Day is 24 hours.
const Day = 24 * time.Hour

// MaxDuration bounds a run's life and a proposal's.
const MaxDuration = 366 * Day

// Duration is a positive span of time, written as "90s", "24h", "7d" or "1d12h".
type Duration time.Duration

var leadingDays = regexp.MustCompile(`^(\d{1,4})d(.*)$`)

// UnmarshalText reads Go's duration syntax, with days allowed in front.
func (d *Duration) UnmarshalText(text []byte) error {
	spelling := strings.ToLower(strings.ReplaceAll(string(text), " ", ""))
	if parts := leadingDays.FindStringSubmatch(spelling); parts != nil {
		days, _ := strconv.Atoi(parts[1]) // The pattern allows digits only.
		spelling = strconv.Itoa(days*24) + "h" + parts[2]
	}
	span, err := time.ParseDuration(spelling)
	if err != nil || span <= 0 || span > MaxDuration {
		return fmt.Errorf(`%q is not a duration such as "90s", "24h" or "7d", above zero and at most 366 days`, text)
	}
	*d = Duration(span)
	return nil
}

// MarshalText writes whole days as days.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string {
	span := time.Duration(d)
	if span > 0 && span%Day == 0 {
		return strconv.Itoa(int(span/Day)) + "d"
	}
	return span.String()
}
