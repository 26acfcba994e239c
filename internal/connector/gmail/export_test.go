package gmail

import "golang.org/x/time/rate"

// Ration leaves the account this many units for reading, and one more each hour.
func (a *Account) Ration(units int) { a.quota = rate.NewLimiter(1.0/3600, units) }
