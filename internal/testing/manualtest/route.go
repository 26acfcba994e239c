package manualtest

import (
	"regexp"
	"slices"
	"strings"
)

var (
	routePattern  = regexp.MustCompile(`^(?:(GET|POST|PUT|PATCH|DELETE) )?(/\.?[a-z{][^ ?]*)(\?\S*)?$`)
	parameter     = regexp.MustCompile(`\{\w+\}`)
	systemFolders = regexp.MustCompile(`^/(bin|data|etc|usr|var)\b`)
)

// checkRoute reads a route of the API, or a path alone, which may also be that of a page.
func (c *checker) checkRoute(span string) {
	match := routePattern.FindStringSubmatch(span)
	if match == nil || systemFolders.MatchString(span) {
		return
	}
	method, path, routes := match[1], parameter.ReplaceAllString(match[2], "{}"), c.Routes
	if method == "" {
		routes = slices.Concat(routes, c.Pages)
	}
	if !slices.ContainsFunc(routes, func(route string) bool {
		hasMethod, hasPath, _ := strings.Cut(parameter.ReplaceAllString(route, "{}"), " ")
		return hasPath == path && (method == "" || method == hasMethod)
	}) {
		c.fault("there is no route %s", span)
	}
}
