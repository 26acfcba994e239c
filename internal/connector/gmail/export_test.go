package gmail

import "golang.org/x/time/rate"

// LimitQuota leaves the account this many units for reading, and one more each hour.
func (a *Account) LimitQuota(units int) { a.quota = rate.NewLimiter(1.0/3600, units) }
