package provenance

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

// Past these bounds a value is flagged without a source.
const (
	maxSearches    = 200
	maxSoughtBytes = 1000
)

// blame looks for the untrusted source of a value, whose forms go from the whole of it to ever less.
func (t *tracing) blame(ctx context.Context, forms []string) (domain.Trace, error) {
	for i, form := range forms {
		if t.searches++; t.searches > maxSearches || len(form) > maxSoughtBytes {
			continue
		}
		if trace, found, err := t.search(ctx, spellingOf(form)); found || err != nil {
			trace.Altered = i > 0
			return trace, err
		}
	}
	return domain.Trace{Origin: domain.OriginNowhere}, nil
}

// search tries the message being answered, and then what was read, the latest first.
func (t *tracing) search(ctx context.Context, sought spelling) (trace domain.Trace, found bool, err error) {
	for _, read := range slices.Backward(slices.Concat(t.readings, t.answered.readings)) {
		if !read.sketch.mayHaveAll(sought.grams) {
			continue
		}
		texts, err := read.reload(ctx)
		if trace, found = sought.traceIn(texts); found || err != nil {
			return trace, found, err
		}
	}
	return domain.Trace{}, false, nil
}

func (s spelling) traceIn(texts []Text) (domain.Trace, bool) {
	for _, text := range texts {
		if quote, found := s.quoteFrom(text.Words); found {
			return domain.Trace{Origin: domain.OriginUntrusted, Source: text.Source, Quote: quote}, true
		}
	}
	return domain.Trace{}, false
}

// stems returns a link without its scheme, then without its query, then as its host alone.
func stems(link string) []string {
	_, host, rest := splitLink(link)
	path := rest
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		path = rest[:end]
	}
	return slices.Compact([]string{host + strings.TrimSuffix(rest, "/"), host + strings.TrimSuffix(path, "/"), host})
}
