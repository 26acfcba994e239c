package manualtest

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// Product is what the manual is held against.
type Product struct {
	Repository fs.FS
	// Commands has the flags of each command, such as "grant list". The program itself is "".
	Commands map[string][]string
	// Routes are the API's, as in "GET /v1/runs/{id}". The manual must name them all, and may name the web app's Pages by their paths.
	Routes, Pages []string
	// ConfigKeys are dotted, as in "models.price.input".
	ConfigKeys []string
	// Foreign is inline code that looks like a name of ours, and is an example or another program's.
	Foreign []string
}

type set map[string]bool

func (s set) add(names ...string) {
	for _, name := range names {
		s[name] = true
	}
}

type checker struct {
	Product
	source source
	pages  []Page
	// page is the one being read.
	page Page
	// named holds the commands, flags, routes and words that the manual has named so far.
	named, faults set
}

// Check returns a line for each thing that the manual names and the product lacks, and the other way round.
func Check(product Product) ([]string, error) {
	pages, err := Read(product.Repository)
	if err != nil {
		return nil, err
	}
	c := &checker{Product: product, pages: pages, named: set{}, faults: set{}}
	if c.source, err = readSource(product.Repository); err != nil {
		return nil, err
	}
	for _, c.page = range pages {
		c.checkLinks()
		for _, passage := range c.page.Passages {
			passage.Spans = slices.DeleteFunc(passage.Spans, func(span string) bool { return slices.Contains(c.Foreign, span) })
			c.checkCommands(passage)
			c.checkRoutes(passage)
			c.checkNames(passage)
		}
		for _, block := range c.page.Blocks {
			c.checkBlock(block)
		}
	}
	c.checkNothingIsLeftOut()
	return slices.Sorted(maps.Keys(c.faults)), nil
}

func (c *checker) fault(format string, args ...any) {
	c.faults.add(c.page.Path + ": " + fmt.Sprintf(format, args...))
}

func (c *checker) checkLinks() {
	for _, link := range c.page.Links {
		if strings.Contains(link, "://") {
			continue
		}
		file, fragment, _ := strings.Cut(link, "#")
		target := c.page.Path
		if file != "" {
			target = path.Join(path.Dir(c.page.Path), file)
			c.named.add("page " + target)
		}
		hasAnchor := func(page Page) bool { return page.Path == target && slices.Contains(page.Anchors, fragment) }
		if _, err := fs.Stat(c.Repository, target); err != nil || (fragment != "" && !slices.ContainsFunc(c.pages, hasAnchor)) {
			c.fault("the link %s leads nowhere", link)
		}
	}
}

func (c *checker) checkNothingIsLeftOut() {
	want := func(key, what string) {
		if !c.named[key] {
			c.faults.add("the manual does not name the " + what)
		}
	}
	for command, flags := range c.Commands {
		if command != "" && !c.hasChildren(command) {
			want("command "+command, "command "+command+" in "+commandsPage)
		}
		for _, flag := range flags {
			if strings.HasPrefix(flag, "--") {
				want(flag, "flag "+flag)
			}
		}
	}
	for _, route := range c.Routes {
		want(route, "route "+route)
	}
	for _, key := range c.ConfigKeys {
		want(key[strings.LastIndex(key, ".")+1:], "config key "+key)
	}
	for code := range c.source.codes {
		want(code, "error code "+code)
	}
	for _, page := range c.pages {
		if page.Path != "README.md" {
			want("page "+page.Path, "page "+page.Path)
		}
	}
}
