package web

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/a-h/templ"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/contracttest"
)

// sentBack returns what a browser sends for these fields if nobody touches them.
func sentBack(t *testing.T, fields templ.Component) url.Values {
	page, err := html.Parse(strings.NewReader(rendered(t, fields)))
	require.NoError(t, err)
	form, list := url.Values{}, ""
	for node := range page.Descendants() {
		attributes := url.Values{}
		for _, attribute := range node.Attr {
			attributes.Set(attribute.Key, attribute.Val)
		}
		switch name, value := attributes.Get("name"), attributes.Get("value"); {
		case node.Data == "select":
			list = name
		case node.Data == "option" && attributes.Has("selected"):
			form.Add(list, value)
		case node.Data == "textarea" && node.FirstChild != nil:
			form.Add(name, node.FirstChild.Data)
		case node.Data == "input" && (attributes.Get("type") != "checkbox" || attributes.Has("checked")):
			form.Add(name, value)
		}
	}
	return form
}

func TestEverySettingGoesThroughTheForm(t *testing.T) {
	t.Parallel()
	tools := []domain.Tool{{Name: domain.ToolMailRead, Class: domain.ClassReadOnly}}
	contracttest.Each(t, nil, func(t *testing.T, s contracttest.Setting) {
		r := &request{Request: &http.Request{}}
		r.PostForm = sentBack(t, templ.Join(toolChoices(r, tools, s.Sample.Tools), boundFields(r, s.Sample), moreOptions(r, s.Sample)))
		read, err := r.terms()
		require.NoError(t, err)
		want, wantErr := domain.Canonical(s.Want())
		got, gotErr := domain.Canonical(s.In(read))
		require.NoError(t, domain.FirstError(wantErr, gotErr))
		assert.Equal(t, string(want), string(got), "moreOptions needs a field for it, and request.conditions must read that")
	})
}
