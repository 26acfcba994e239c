package web

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// versionsShown bounds the bars of one chart.
const versionsShown = 12

func (a *app) usagePage(r *request) error {
	query := r.URL.Query()
	zone := cmp.Or(r.caller.Person.TimeZone, time.Now().Format("-07:00"))
	filter := domain.UsageFilter{Profile: strings.TrimSpace(query.Get("profile")), Dates: domain.Dates{From: query.Get("from"), To: query.Get("to"), Zone: zone}}
	usages, err := a.control.ProfileUsages(r.Context(), r.caller, filter, domain.PageRequest{Limit: versionsShown, Cursor: query.Get("cursor")})
	if err != nil {
		return err
	}
	return r.render(usageView(r, filter, usages))
}

// barWidth scales a share to the whole, and any other measure to its highest value.
func barWidth(measure display.Measure, usage domain.ProfileUsage, all []domain.ProfileUsage) string {
	most := 0.0
	for _, other := range all {
		value, _ := measure.Of(other)
		most = max(most, value)
	}
	if measure.Share {
		most = 1
	}
	value, _ := measure.Of(usage)
	return fmt.Sprintf("%.1f%%", 100*fraction(value, most))
}
