package cli

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/period"
)

func addDateFlags(flags *pflag.FlagSet, dates *domain.Dates) {
	addTextFlag(flags, &dates.From, "from", "the first `date`, such as 2026-03-01, \"1 Mar 2026\", 2026-03 or yesterday")
	addTextFlag(flags, &dates.To, "to", "the last `date`, all of which is included")
	addTextFlag(flags, &dates.Zone, "zone", "the time `zone` of dates and times, such as Europe/Paris or UTC (default: this machine's)")
}

// pinDates turns the dates into instants, so that neither the server's zone nor midnight between two pages can move them.
func pinDates(dates *domain.Dates) (span domain.Period, zone *time.Location, err error) {
	if zone = time.Local; dates.Zone != "" {
		if zone, err = period.Zone(dates.Zone); err != nil {
			return span, nil, err
		}
	}
	if span, err = period.Parse(dates.From, dates.To, time.Now().In(zone)); err != nil {
		return span, nil, err
	}
	const exact = "2006-01-02T15:04:05.000000Z07:00"
	*dates = domain.Dates{}
	if !span.From.IsZero() {
		dates.From = span.From.Format(exact)
	}
	if !span.Before.IsZero() {
		dates.To = span.Before.Add(-time.Microsecond).Format(exact)
	}
	return span, zone, nil
}

func momentIn(at time.Time, zone *time.Location) string {
	return at.In(zone).Format("2006-01-02 15:04:05 MST")
}

func periodWords(span domain.Period, zone *time.Location) string {
	from, to := "the start", "the end"
	if !span.From.IsZero() {
		from = momentIn(span.From, zone)
	}
	if !span.Before.IsZero() {
		to = momentIn(span.Before.Add(-time.Microsecond), zone)
	}
	return "from " + from + " to " + to
}
