package domain

import (
	"encoding/json"
	"fmt"
	"reflect"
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

// DurationSyntax describes a Duration, for error messages.
const DurationSyntax = `a duration such as "90s", "24h" or "7d", above zero and at most 366 days`

// zeroUnits is the end of 5h0m0s or 90m0s.
var zeroUnits = regexp.MustCompile(`(h)0m0s$|(m)0s$`)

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
		return fmt.Errorf("%q is not %s", text, DurationSyntax)
	}
	*d = Duration(span)
	return nil
}

// UnmarshalJSON fails with the one kind of error to which encoding/json adds the field's name.
func (d *Duration) UnmarshalJSON(data []byte) error {
	var text *string
	if err := json.Unmarshal(data, &text); err != nil || text == nil {
		return err
	}
	if d.UnmarshalText([]byte(*text)) != nil {
		return &json.UnmarshalTypeError{Value: Excerpt(string(data), 60), Type: reflect.TypeFor[Duration]()}
	}
	return nil
}

// MarshalText writes whole days as days.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string {
	span := time.Duration(d)
	if span > 0 && span%Day == 0 {
		return strconv.Itoa(int(span/Day)) + "d"
	}
	return zeroUnits.ReplaceAllString(span.String(), "$1$2")
}

// After returns the time that is a span after now. It keeps to microseconds, so that it hashes the same once it has been stored.
func After(now time.Time, span Duration) time.Time {
	return now.Add(time.Duration(span)).Truncate(time.Microsecond)
}
