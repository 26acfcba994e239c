package email

import "github.com/countersign/countersign/domain"

// MaxSize is the most bytes that a raw mail may have, composed or parsed. It is Gmail's upload limit.
const MaxSize = 35 << 20

const (
	defaultPageSize = 20
	maxPageSize     = 100
)

// CheckSize refuses a raw mail of more than MaxSize bytes, with CodeTooLarge.
func CheckSize(size int64) error {
	if size > MaxSize {
		return domain.Errorf(domain.CodeTooLarge, "the mail has %d bytes; the limit is %d MiB", size, MaxSize>>20)
	}
	return nil
}

// PageSize is the number of matches to return: 20 unless Limit is set, and 100 at most.
func (q Query) PageSize() int {
	if q.Limit <= 0 {
		return defaultPageSize
	}
	return min(q.Limit, maxPageSize)
}
