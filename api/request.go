package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/countersign/countersign/domain"
)

// checkRequest refuses what no handler should see, and sets the headers of every reply.
func checkRequest(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request, header := c.Request(), c.Response().Header()
		header.Set(echo.HeaderXContentTypeOptions, "nosniff")
		header.Set(echo.HeaderCacheControl, "no-store")
		if domain.CheckText("path", request.URL.Path) != nil {
			return echo.ErrNotFound
		}
		query, err := url.QueryUnescape(request.URL.RawQuery)
		if err != nil {
			return domain.Invalidf("query", "%v", err)
		}
		if err := domain.FirstError(domain.CheckText("query", query), domain.CheckText("Idempotency-Key", request.Header.Get("Idempotency-Key"))); err != nil {
			return err
		}
		if request.ContentLength > maxUploadBytes {
			return domain.TooLarge("body", int(request.ContentLength), maxUploadBytes)
		}
		return next(c)
	}
}

var jsonFormat = huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: unmarshal}

// unmarshal refuses what encoding/json would silently repair, and names the field of a bad duration.
func unmarshal(body []byte, into any) error {
	if !utf8.Valid(body) {
		return errors.New("is not UTF-8")
	}
	if err := checkValues(body); err != nil {
		return err
	}
	err := json.Unmarshal(body, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Type == reflect.TypeFor[domain.Duration]() {
		return fmt.Errorf("%s: %s is not %s", wrong.Field, wrong.Value, domain.DurationSyntax)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("is not JSON: %w, at byte %d", err, syntax.Offset)
	}
	return err
}

// maxValues is the most JSON values in a request.
//
// maxValues bounds the memory that a body can take before it is checked: hundreds of bytes for each value, however short.
const maxValues = 100_000

// checkValues counts the values in JSON without decoding it. Whether it is JSON at all is the decoder's to say.
func checkValues(body []byte) error {
	values, inText := 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			inText = !inText
		case inText && c == '\\':
			i++
		case !inText && (c == ',' || c == '[' || c == '{'):
			if values++; values > maxValues {
				return fmt.Errorf("has more than %d values, which is the limit", maxValues)
			}
		}
	}
	return nil
}
