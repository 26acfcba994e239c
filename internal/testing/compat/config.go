package compat

import (
	"cmp"
	"reflect"
	"strings"
)

// ConfigKeys returns each dotted key of a config, with [] after a list's or a map's, and whether these settings use it.
func ConfigKeys[Settings any](settings Settings) map[string]bool {
	set := map[string]bool{}
	configKeys(set, "", reflect.ValueOf(settings))
	return set
}

func configKeys(set map[string]bool, path string, value reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer:
		configKeys(set, path, reflect.Zero(value.Type().Elem()))
		if !value.IsNil() {
			configKeys(set, path, value.Elem())
		}
	case reflect.Slice, reflect.Map:
		configKeys(set, path+"[]", reflect.Zero(value.Type().Elem()))
		for _, member := range value.Seq2() {
			configKeys(set, path+"[]", member)
		}
	case reflect.Struct:
		for field, member := range value.Fields() {
			name, options, _ := strings.Cut(cmp.Or(field.Tag.Get("yaml"), field.Tag.Get("json")), ",")
			key := strings.TrimPrefix(path+"."+cmp.Or(name, strings.ToLower(field.Name)), ".")
			switch {
			case options == "inline":
				configKeys(set, path, member)
			case field.IsExported() && name != "-":
				set[key] = set[key] || !member.IsZero()
				configKeys(set, key, member)
			}
		}
	default:
	}
}
