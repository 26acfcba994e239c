package sheet

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign/countersign/internal/format/extract"
)

const cachedTables = 2

// Cache keeps the tables read last, so that paging through one parses it once. It is safe for concurrent use.
type Cache struct {
	tables *lru.Cache[extract.File, Table]
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	// New fails only for a size below one.
	tables, _ := lru.New[extract.File, Table](cachedTables)
	return &Cache{tables}
}

// Page returns a file's rows from offset on, and calls load only if its table is not kept.
// The caller must already have checked that the file is the reader's to see.
func (c *Cache) Page(file extract.File, offset int, load func() ([]byte, error)) (Page, error) {
	table, known := c.tables.Get(file)
	if !known {
		content, err := load()
		if err != nil {
			return Page{}, err
		}
		if table, err = Read(file.Name, file.MediaType, content); err != nil {
			return Page{}, err
		}
		c.tables.Add(file, table)
	}
	return table.Page(offset)
}

// Clear forgets every table.
func (c *Cache) Clear() { c.tables.Purge() }
