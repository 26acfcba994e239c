package mcp

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign/countersign/domain"
)

// result is what a call gives back.
type result struct {
	Text       string `json:"text"`
	Structured any    `json:"structured,omitempty"`
	// Omitted describes what is not text.
	Omitted []string `json:"omitted,omitempty"`
}

func resultOf(answer *sdk.CallToolResult) (r result) {
	var texts, binaries []string
	omit := func(mediaType string, data []byte) {
		r.Omitted = append(r.Omitted, domain.CleanText(fmt.Sprintf("%d bytes of %s", len(data), domain.Excerpt(mediaType, 100))))
		if len(data) > 0 {
			binaries = append(binaries, base64.StdEncoding.EncodeToString(data))
		}
	}
	for _, content := range answer.Content {
		switch content := content.(type) {
		case *sdk.TextContent:
			texts = append(texts, content.Text)
		case *sdk.ResourceLink:
			texts = append(texts, content.Name+": "+content.URI)
		case *sdk.ImageContent:
			omit(content.MIMEType, content.Data)
		case *sdk.AudioContent:
			omit(content.MIMEType, content.Data)
		case *sdk.EmbeddedResource:
			if resource := content.Resource; resource != nil && len(resource.Blob) > 0 {
				omit(resource.MIMEType, resource.Blob)
			} else if resource != nil {
				texts = append(texts, resource.Text)
			}
		default:
			r.Omitted = append(r.Omitted, "content of another kind")
		}
	}
	r.Text, r.Structured = domain.CleanText(strings.Join(texts, "\n")), storable(answer.StructuredContent, binaries)
	return r
}

// storable cleans decoded JSON. Servers repeat their binary content there.
func storable(value any, binaries []string) any {
	switch value := value.(type) {
	case string:
		if slices.Contains(binaries, value) {
			return "[omitted]"
		}
		return domain.CleanText(value)
	case []any:
		for i, item := range value {
			value[i] = storable(item, binaries)
		}
	case map[string]any:
		clean := make(map[string]any, len(value))
		for key, item := range value {
			clean[domain.CleanText(key)] = storable(item, binaries)
		}
		return clean
	}
	return value
}

// encode refuses a long result whole. Cut short, it could end in part of a secret, which nothing would recognize.
func (r result) encode() (json.RawMessage, error) {
	encoded, err := domain.Canonical(r)
	if err != nil {
		return nil, domain.Errorf(domain.CodeRefused, "the result is not JSON that can be stored")
	}
	if len(encoded) > maxResultBytes {
		return nil, domain.Errorf(domain.CodeRefused, "the result of %d bytes is over the limit of %d", len(encoded), maxResultBytes)
	}
	return encoded, nil
}
