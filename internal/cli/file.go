package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/plaintext"
)

// readText returns a file's text with its line ends as they were saved.
func readText(path string, limit int64) (string, error) {
	content, err := readFile(path, limit)
	if err != nil {
		return "", err
	}
	return asText(path, content)
}

func asText(name string, content []byte) (string, error) {
	text, err := plaintext.Decode(content)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

func readJSON(path string) (json.RawMessage, error) {
	text, err := readText(path, domain.MaxTextBytes)
	if err != nil {
		return nil, err
	}
	return parseJSON(path, text)
}

func parseJSON(name, text string) (value json.RawMessage, err error) {
	err = json.Unmarshal([]byte(text), &value)
	if malformed, is := errors.AsType[*json.SyntaxError](err); is {
		return nil, fmt.Errorf(`%s: must be JSON, such as {"name": "value"}, with no comments and no comma after the last item; line %d: %w`,
			name, plaintext.LineAfter(text[:max(malformed.Offset-1, 0)]), err)
	}
	return value, err
}

// readFile refuses a file that is over the limit without reading it.
func readFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, fmt.Errorf("%s is %d bytes; the limit is %d MiB", path, info.Size(), limit>>20)
	}
	return readAtMost(file, path, limit)
}

func readAtMost(source io.Reader, name string, limit int64) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(source, limit+1))
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", name, limit>>20)
	}
	return content, err
}

// text returns an argument, or standard input if it is "-".
func (c *console) text(ctx context.Context, argument string) (string, error) {
	if argument == "-" {
		return c.keys.readAll(ctx, domain.MaxTextBytes)
	}
	return argument, nil
}

// jsonArgument reads an optional argument, or standard input for "-".
func (c *console) jsonArgument(ctx context.Context, name string, given []string) (json.RawMessage, error) {
	if len(given) == 0 {
		return nil, nil
	}
	text, err := c.text(ctx, given[0])
	if err != nil {
		return nil, err
	}
	return parseJSON(name, text)
}
