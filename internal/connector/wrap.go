package connector

// Wrap puts every tool through wrap, and each that is added later. It is for observing, and is called once.
func (c *Catalog) Wrap(wrap func(Tool) Tool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.wrap = wrap
	for i := range c.entries {
		c.entries[i].Tool = wrap(c.entries[i].Tool)
	}
}
