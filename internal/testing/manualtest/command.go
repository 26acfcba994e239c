package manualtest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	quoted      = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	commandWord = regexp.MustCompile(`^[a-z][a-z-]*$`)
	flagPattern = regexp.MustCompile(`(?:^|[ \[|])(--[a-z][a-z-]*|-[a-z]\b)`)
	// commandShape is a word and then, sooner or later, a placeholder or a flag.
	commandShape  = regexp.MustCompile(`^[a-z][a-z-]*( [a-z-]+)* \[?([A-Z]{2,}|--[a-z])`)
	otherPrograms = regexp.MustCompile(`^(go|make|git|npm|node|docker|docker-compose|temporal|tar|curl|sha256sum) `)
	// invocation finds the program in a line of shell.
	invocation = regexp.MustCompile(`(?:^|[ (/])(?:countersign )+([a-z][a-z-]*(?: [^|;&)>#]*|$))`)
)

// checkCommandOrFlag reads a command, with or without the program's name, or a flag that stands alone.
func (c *checker) checkCommandOrFlag(span string) {
	line, spelt := strings.CutPrefix(quoted.ReplaceAllString(span, "TEXT"), "countersign ")
	first, _, _ := strings.Cut(line, " ")
	if _, known := c.Commands[first]; spelt || known || commandShape.MatchString(line) && !otherPrograms.MatchString(line) {
		c.checkCommand(line)
	} else if strings.HasPrefix(line, "-") {
		for _, flag := range flagsLacking(line, slices.Concat(slices.Collect(maps.Values(c.Commands))...)) {
			c.fault("there is no flag %s", flag)
		}
	}
}

func (c *checker) checkCommand(line string) {
	command := ""
	for word := range strings.FieldsSeq(line) {
		if !commandWord.MatchString(word) || !c.hasChildren(command) {
			break
		}
		command = strings.TrimSpace(command + " " + word)
		if _, ok := c.Commands[command]; !ok {
			c.fault("there is no command %s", command)
			return
		}
	}
	for _, flag := range flagsLacking(line, c.Commands[command]) {
		c.fault("%s has no flag %s", cmp.Or(command, "countersign"), flag)
	}
}

func (c *checker) hasChildren(parent string) bool {
	for command := range c.Commands {
		if parent == "" || strings.HasPrefix(command, parent+" ") {
			return true
		}
	}
	return false
}

// flagsLacking returns the flags in a line that are not among the known ones.
func flagsLacking(line string, known []string) (lacking []string) {
	for _, match := range flagPattern.FindAllStringSubmatch(line, -1) {
		if !slices.Contains(known, match[1]) {
			lacking = append(lacking, match[1])
		}
	}
	return lacking
}

// checkBlock reads even the blocks that no test can run.
func (c *checker) checkBlock(block Block) {
	if block.Language != "sh" && block.Language != "ini" {
		return
	}
	for line := range strings.Lines(block.Text) {
		c.checkVariables(line)
		line, _, _ = strings.Cut(quoted.ReplaceAllString(strings.TrimSpace(line), "TEXT"), "#")
		c.checkTargets(line)
		for _, match := range invocation.FindAllStringSubmatch(line, -1) {
			c.checkCommand(match[1])
		}
	}
}
