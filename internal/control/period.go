package control

import (
	"context"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/period"
)

// period reads dates such as "yesterday" by the database's clock.
func (c *Control) period(ctx context.Context, dates domain.Dates) (span domain.Period, now time.Time, err error) {
	zone, err := period.Zone(dates.Zone)
	if err != nil {
		return span, now, err
	}
	if now, err = c.Store.Now(ctx); err != nil {
		return span, now, err
	}
	span, err = period.Parse(dates.From, dates.To, now.In(zone))
	return span, now, err
}
