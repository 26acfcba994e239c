package reference

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
)

// key is one key of the config. Its field's doc tag or comment gives the rest: a first paragraph for the table, which may
// end in "Default: …", and any others to stand below that.
type key struct {
	name, kind, byDefault, meaning, more string
	inner                                []key
}

// Config returns config.md.
func (s *Source) Config() string {
	p := newPage(s.t, "Config", "the comments on the fields of `Config`, in `internal/config`")
	whole := reflect.TypeFor[config.Config]()
	_, introduction, _ := strings.Cut(s.comment(whole.PkgPath(), whole.Name()), "\n\n")
	sections := s.keys(p, "", whole)
	var headings []string
	for _, section := range sections {
		headings = append(headings, section.name)
	}
	p.contents(append(headings, "Webhook events")...)
	p.prose(introduction)
	for _, section := range sections {
		p.block("## %s", section.name)
		p.prose(section.meaning + "\n\n" + section.more)
		var rows [][]string
		for _, key := range section.inner {
			rows = append(rows, []string{code(key.name), key.kind, inline(key.byDefault), inline(key.meaning)})
		}
		p.table(rows, "Key", "Type", "Default", "Meaning")
		for _, key := range section.inner {
			p.prose(key.more)
		}
	}
	p.block("## Webhook events")
	p.glossary("Event", s.words(p, "NoticeKind"))
	return p.String()
}

// keys returns those of a struct. Each one's inner has all that are below it, at any depth.
func (s *Source) keys(p *page, prefix string, holder reflect.Type) (keys []key) {
	for field := range holder.Fields() {
		name, options, _ := strings.Cut(cmp.Or(field.Tag.Get("yaml"), field.Tag.Get("json")), ",")
		if options == "inline" {
			keys = append(keys, s.keys(p, prefix, field.Type)...)
			continue
		}
		k := key{name: prefix + name}
		text := p.need("The config key "+k.name, cmp.Or(field.Tag.Get("doc"), s.comment(holder.PkgPath(), holder.Name()+"."+field.Name)))
		k.meaning, k.more, _ = strings.Cut(text, "\n\n")
		k.meaning, k.byDefault, _ = strings.Cut(strings.Join(strings.Fields(k.meaning), " "), " Default: ")
		if k.byDefault = strings.TrimSuffix(k.byDefault, "."); k.byDefault == "" && field.Type.Kind() == reflect.Bool {
			k.byDefault = code("false")
		}
		kind, suffix, inner := kindOf(field.Type)
		if k.kind = kind; inner != nil {
			for _, below := range s.keys(p, k.name+suffix+".", inner) {
				k.inner = append(append(k.inner, below), below.inner...)
			}
		}
		keys = append(keys, k)
	}
	return keys
}

var namedKinds = map[reflect.Type]string{
	reflect.TypeFor[domain.Duration](): "duration",
	reflect.TypeFor[domain.USD]():      "dollars",
	reflect.TypeFor[config.Variable](): "variable",
	reflect.TypeFor[config.JSON]():     "object",
}

// kindOf names a type. If it is or holds a struct, it also returns that, and how a key's path leads there.
func kindOf(goType reflect.Type) (kind, suffix string, inner reflect.Type) {
	if named := namedKinds[goType]; named != "" {
		return named, "", nil
	}
	switch goType.Kind() {
	case reflect.Pointer:
		return kindOf(goType.Elem())
	case reflect.Slice:
		kind, _, inner = kindOf(goType.Elem())
		return "list of " + kind, "[]", inner
	case reflect.Map:
		kind, _, inner = kindOf(goType.Elem())
		return "map of " + kind, ".NAME", inner
	case reflect.Struct:
		return "object", "", goType
	case reflect.Bool:
		return "boolean", "", nil
	case reflect.Int:
		return "integer", "", nil
	default:
		return goType.Kind().String(), "", nil
	}
}
