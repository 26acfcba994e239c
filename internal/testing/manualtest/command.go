package manualtest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// commandsPage must list every command.
const commandsPage = "docs/cli.md"

var (
	quoted      = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	commandWord = regexp.MustCompile(`^[a-z][a-z|-]*$`)
	flagPattern = regexp.MustCompile(`(?:^|[ \[|])(--[a-z][a-z-]*|-[a-z]\b)`)
	// commandShape is a word and then, sooner or later, a placeholder or a flag.
	commandShape  = regexp.MustCompile(`^[a-z][a-z-]*( [a-z|-]+)* \[?([A-Z]{2,}|--[a-z])`)
	otherPrograms = regexp.MustCompile(`^(go|make|git|npm|node|docker|docker-compose|temporal|tar|curl) `)
	// invocation finds the program in a line of shell.
	invocation = regexp.MustCompile(`(?:^|[ (/])(?:countersign )+([a-z][a-z-]*(?: [^|;&)>#]*|$))`)
)

// checkCommands reads commands, with or without the program's name, and flags that stand alone.
func (c *checker) checkCommands(passage Passage) {
	var commands []string
	// The flags in a row that begins with a command are those of the row's commands.
	aboutCommands := false
	for i, span := range passage.Spans {
		line, spelt := strings.CutPrefix(quoted.ReplaceAllString(span, "TEXT"), "countersign ")
		first, _, _ := strings.Cut(line, " ")
		if sibling := c.sibling(commands, first); aboutCommands && !spelt && sibling != "" {
			line = sibling + strings.TrimPrefix(line, first)
		} else if _, known := c.Commands[first]; !spelt && !known && (!commandShape.MatchString(line) || otherPrograms.MatchString(line)) {
			continue
		}
		commands = append(commands, c.checkCommand(line)...)
		aboutCommands = aboutCommands || (i == 0 && passage.IsRow && c.page.Path == commandsPage)
	}
	if !aboutCommands {
		commands = nil
	}
	for _, span := range passage.Spans {
		if strings.HasPrefix(span, "-") {
			c.checkFlags(span, commands)
		}
	}
}

// sibling lets `show ID` stand for `memory show ID` in a row that began with `memory list`.
func (c *checker) sibling(earlier []string, word string) string {
	if len(earlier) == 0 {
		return ""
	}
	parent, _, _ := strings.Cut(earlier[0], " ")
	if _, ok := c.Commands[parent+" "+word]; ok {
		return parent + " " + word
	}
	return ""
}

// checkCommand returns the commands that a line names: several if it has a choice, as in `rotate secret-key|signing-key`.
func (c *checker) checkCommand(line string) []string {
	commands := []string{""}
	for word := range strings.FieldsSeq(line) {
		parent := commands[0]
		if !commandWord.MatchString(word) || !c.hasChildren(parent) {
			break
		}
		commands = nil
		for choice := range strings.SplitSeq(word, "|") {
			command := strings.TrimSpace(parent + " " + choice)
			if _, ok := c.Commands[command]; !ok {
				c.fault("there is no command %s", command)
				return nil
			}
			commands = append(commands, command)
			if c.page.Path == commandsPage {
				c.named.add("command " + command)
			}
		}
	}
	c.checkFlags(line, commands)
	return commands
}

func (c *checker) hasChildren(parent string) bool {
	for command := range c.Commands {
		if parent == "" || strings.HasPrefix(command, parent+" ") {
			return true
		}
	}
	return false
}

// checkFlags requires each flag to be that of one of these commands, or of any if there are none.
func (c *checker) checkFlags(line string, commands []string) {
	for _, match := range flagPattern.FindAllStringSubmatch(line, -1) {
		flag, found := match[1], false
		for command, flags := range c.Commands {
			found = found || (slices.Contains(flags, flag) && (commands == nil || slices.Contains(commands, command)))
		}
		c.named.add(flag)
		if !found && commands == nil {
			c.fault("there is no flag %s", flag)
		} else if !found {
			c.fault("%s has no flag %s", cmp.Or(commands[0], "countersign"), flag)
		}
	}
}

// checkBlock reads even the blocks that no test can run.
func (c *checker) checkBlock(block Block) {
	if block.Language == "yaml" {
		c.named.add(wordPattern.FindAllString(block.Text, -1)...)
	}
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
