package email

import (
	"strconv"
	"strings"
	"time"
)

// ParseDay reads the value of after: or before: in a query: a date, as its midnight in the zone, or Unix seconds.
func ParseDay(value string, zone *time.Location) (time.Time, bool) {
	if seconds, err := strconv.ParseInt(value, 10, 64); err == nil {
		return time.Unix(seconds, 0), true
	}
	for _, layout := range []string{"2006/1/2", "1/2/2006"} { // Gmail reads the month first.
		if day, err := time.ParseInLocation(layout, strings.ReplaceAll(value, "-", "/"), zone); err == nil {
			return day, true
		}
	}
	return time.Time{}, false
}
