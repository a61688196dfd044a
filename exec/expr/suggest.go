package expr

import "strings"

// Suggest returns the candidate that word most likely misspells, or "" if none is near.
func Suggest(word string, candidates []string) string {
	const mostEdits = 3
	typed := []rune(strings.ToLower(word))
	nearest, limit := "", min((len(typed)+1)/3, mostEdits)
	for _, candidate := range candidates {
		meant := []rune(strings.ToLower(candidate))
		if max(len(meant)-len(typed), len(typed)-len(meant)) > limit {
			continue
		}
		if edits := editDistance(typed, meant); edits <= limit {
			nearest, limit = candidate, edits-1
		}
	}
	return nearest
}

// editDistance counts insertions, deletions, changes and swaps of neighbours.
func editDistance(a, b []rune) int {
	older, previous, current := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range current {
		current[j] = j
	}
	for i := range a {
		older, previous, current = previous, current, older
		current[0] = i + 1
		for j := range b {
			current[j+1] = min(previous[j+1]+1, current[j]+1, previous[j]+int(bit(a[i] != b[j])))
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				current[j+1] = min(current[j+1], older[j-1]+1)
			}
		}
	}
	return current[len(b)]
}
