package client

import (
	"context"
	"iter"
	"net/url"

	"github.com/countersign/countersign/domain"
)

// List is the items of a list. It asks for one page after another as they are needed.
type List[T any] iter.Seq2[T, error]

// All reads the whole list.
func (l List[T]) All() ([]T, error) {
	items := []T{}
	for item, err := range l {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func list[T any](ctx context.Context, c *Client, path string, filter map[string]string) List[T] {
	return func(yield func(T, error) bool) {
		query := url.Values{}
		for name, value := range filter {
			if value != "" {
				query.Set(name, value)
			}
		}
		for {
			page, err := get[domain.Page[T]](ctx, c, path+"?"+query.Encode())
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if page.NextCursor == "" {
				return
			}
			query.Set("cursor", page.NextCursor)
		}
	}
}
