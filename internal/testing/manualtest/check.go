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
	// Routes are the API's, as in "GET /v1/runs/{id}". Pages are the web app's, in the same form.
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
	// linked has the pages to which another page links.
	linked, faults set
}

// Check returns a line for each thing that the manual names and the product lacks.
func Check(product Product) ([]string, error) {
	pages, err := Read(product.Repository)
	if err != nil {
		return nil, err
	}
	c := &checker{Product: product, pages: pages, linked: set{}, faults: set{}}
	if c.source, err = readSource(product.Repository); err != nil {
		return nil, err
	}
	for _, c.page = range pages {
		c.checkLinks()
		for _, span := range c.page.Spans {
			if !slices.Contains(c.Foreign, span) {
				c.checkCommandOrFlag(span)
				c.checkRoute(span)
				c.checkName(span)
			}
		}
		for _, block := range c.page.Blocks {
			c.checkBlock(block)
		}
	}
	c.checkPages()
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
			c.linked.add(target)
		}
		hasAnchor := func(page Page) bool { return page.Path == target && slices.Contains(page.Anchors, fragment) }
		if _, err := fs.Stat(c.Repository, target); err != nil || (fragment != "" && !slices.ContainsFunc(c.pages, hasAnchor)) {
			c.fault("the link %s leads nowhere", link)
		}
	}
}

// checkPages finds a page that no reader can get to, and a message of the program that sends its reader to no page.
func (c *checker) checkPages() {
	for _, page := range c.pages {
		if page.Path != "README.md" && !c.linked[page.Path] {
			c.faults.add("no other page links to " + page.Path)
		}
	}
	for page := range c.source.pages {
		if _, err := fs.Stat(c.Repository, page); err != nil {
			c.faults.add("the program names the page " + page + ", which does not exist")
		}
	}
}
