package store

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
)

// column ties a column to a field. The pointer serves as a destination of Scan and as a query argument.
type column struct {
	name    string
	pointer any
	mutable bool
}

// fixed is a column that is written once.
func fixed[T any](name string, pointer *T) column { return column{name, pointer, false} }

// mutable is a column that a later change may update.
func mutable[T any](name string, pointer *T) column { return column{name, pointer, true} }

func owned(owner *domain.Owner) []column {
	return []column{fixed("tenant_id", &owner.TenantID), fixed("owner_id", &owner.PersonID)}
}

// value returns the column as the driver will see it, which is comparable.
func (c column) value() (driver.Value, error) {
	return driver.DefaultParameterConverter.ConvertValue(c.pointer)
}

// timeField stores a time as microseconds, and the zero time as NULL.
type timeField struct{ at *time.Time }

func asTime(at *time.Time) *timeField { return &timeField{at} }

func (f *timeField) Value() (driver.Value, error) {
	if f.at.IsZero() {
		return nil, nil
	}
	return f.at.UnixMicro(), nil
}

func (f *timeField) Scan(source any) error {
	var micros sql.NullInt64
	err := micros.Scan(source)
	if micros.Valid {
		*f.at = time.UnixMicro(micros.Int64).UTC()
	}
	return err
}

// jsonField stores a value as JSON text, and nil as NULL.
type jsonField[T any] struct{ value *T }

func asJSON[T any](value *T) *jsonField[T] { return &jsonField[T]{value} }

// Value leaves < and > as they are, so that canonical arguments come back byte for byte and the model reads its own words.
func (f *jsonField[T]) Value() (driver.Value, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(f.value); err != nil || text.String() == "null\n" {
		return nil, err
	}
	return strings.TrimSuffix(text.String(), "\n"), nil
}

func (f *jsonField[T]) Scan(source any) error {
	var text sql.NullString
	if err := text.Scan(source); err != nil || !text.Valid {
		return err
	}
	return json.Unmarshal([]byte(text.String), f.value)
}
