package main

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
)

// A label has the name that chooses something on the command line, and its title in a report.
type label struct{ name, title string }

// A workload is one question, as each engine is asked it.
type workload struct {
	label
	suite   label
	kind    string // What Chronos calls the result: "stream" or "table".
	queries map[engine]string
}

//go:embed workloads.sql
var workloadsFile string

var (
	heading   = regexp.MustCompile(`(?m)^-- ([\w ]+)(?:: (.+))? --$`)
	comment   = regexp.MustCompile(`(?m)^--.*$`)
	relation  = regexp.MustCompile(`(?:FROM|JOIN|TABLE) (\w+)`)
	workloads = parseWorkloads(workloadsFile)
)

// parseWorkloads reads the format that workloads.sql describes.
func parseWorkloads(file string) (all []workload) {
	var suite label
	bodies := heading.Split(file, -1)[1:]
	for i, found := range heading.FindAllStringSubmatch(file, -1) {
		switch words, title := strings.Fields(found[1]), found[2]; words[0] {
		case "suite":
			suite = label{words[1], title}
		case "stream", "table":
			all = append(all, workload{label{words[1], title}, suite, words[0], map[engine]string{}})
		default:
			for _, e := range words {
				all[len(all)-1].queries[engine(e)] = strings.TrimSpace(comment.ReplaceAllString(bodies[i], ""))
			}
		}
	}
	return all
}

// workloadsNamed returns, in their own order, the workloads that have one of the names or are in a suite that has.
func workloadsNamed(names ...string) []workload {
	return slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool {
		return !slices.Contains(names, w.name) && !slices.Contains(names, w.suite.name)
	})
}

// sources returns those that a workload reads.
func (w workload) sources() []source {
	named := relation.FindAllStringSubmatch(w.queries[chronos], -1)
	return slices.DeleteFunc(slices.Clone(sources), func(s source) bool {
		return !slices.ContainsFunc(named, func(match []string) bool { return match[1] == s.Name })
	})
}
