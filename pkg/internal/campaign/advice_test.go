package campaign

import (
	"regexp"
	"slices"
	"strings"
)

// A command starts a line or follows a colon, and ends the line. Kafka's own
// tools are left out, as they need a broker.
var printedCommand = regexp.MustCompile(`(?:^ *|: +)((?:logtool (?:verify|recover|undo|dump|stat|diff|truncate|trim|append|lookup-ts)|ssh|mv|cp|rm|mkdir|chmod|chown) .*)$`)

var wayNumber = regexp.MustCompile(`^ +\d+ `)

// advice is the commands of a text report.
type advice struct {
	steps []step
	undo  []string
}

// step is one command, or a table's ways to mend, each of one command or more.
type step struct{ ways [][]string }

func readAdvice(report string) (a advice) {
	var inTable, newWay bool
	var previous string
	var preview []string // a way that a finding's fix gives ahead of its table
	for _, line := range strings.Split(report, "\n") {
		if strings.HasPrefix(line, "Ways to mend") {
			inTable, a.steps = true, append(a.steps, step{})
		}
		inTable, newWay = inTable && line != "", newWay || wayNumber.MatchString(line)
		switch match := printedCommand.FindStringSubmatch(line); {
		case match == nil:
		case strings.HasPrefix(match[1], "logtool undo "):
			a.undo = append(a.undo, match[1])
		case inTable:
			table := &a.steps[len(a.steps)-1]
			if newWay || len(table.ways) == 0 {
				table.ways = append(table.ways, nil)
			}
			n := len(table.ways) - 1
			table.ways[n], newWay = append(table.ways[n], match[1]), false
		case strings.Contains(previous+line, "see below") && strings.Contains(report, "\nWays to mend"):
			preview = append(preview, match[1])
		default:
			a.steps = append(a.steps, step{[][]string{{match[1]}}})
		}
		previous = line
	}
	if i := slices.IndexFunc(a.steps, func(s step) bool { return len(s.ways) > 1 }); i >= 0 {
		for _, command := range preview {
			if !slices.ContainsFunc(a.steps[i].ways, func(way []string) bool { return slices.Contains(way, command) }) {
				a.steps[i].ways = append(a.steps[i].ways, []string{command})
			}
		}
	}
	return a
}

// alternatives is how many scripts it takes to try every way.
func (a advice) alternatives() int {
	n := 1
	for _, s := range a.steps {
		n = max(n, len(s.ways))
	}
	return n
}

// script is the commands in the order printed, with the nth way of each table.
func (a advice) script(n int) (commands []string) {
	for _, s := range a.steps {
		if len(s.ways) > 0 {
			commands = append(commands, s.ways[min(n, len(s.ways)-1)]...)
		}
	}
	return commands
}
