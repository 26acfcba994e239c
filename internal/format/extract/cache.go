package extract

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign/countersign/domain"
)

const cachedTexts = 8

// File is all that decides a file's text.
type File struct {
	Name      string
	MediaType string
	SHA256    domain.Digest
}

// Cache keeps the text of the files read last, so that paging through one loads and extracts it once.
// It is safe for concurrent use.
type Cache struct {
	texts *lru.Cache[File, string]
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	// New fails only for a size below one.
	texts, _ := lru.New[File, string](cachedTexts)
	return &Cache{texts}
}

// Page returns the page of a file's text that starts at offset, and calls load only if the text is not kept.
// The caller must already have checked that the file is the reader's to see.
func (c *Cache) Page(file File, offset int, load func() ([]byte, error)) (domain.TextPage, error) {
	text, known := c.texts.Get(file)
	if !known {
		content, err := load()
		if err != nil {
			return domain.TextPage{}, err
		}
		if text, err = Text(file.Name, file.MediaType, content); err != nil {
			return domain.TextPage{}, err
		}
		c.texts.Add(file, text)
	}
	return domain.PageOf(text, offset)
}

// Clear forgets every text.
func (c *Cache) Clear() { c.texts.Purge() }
