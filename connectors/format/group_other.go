//go:build !amd64

package format

// Without vector instructions, records are decoded one at a time.
const canStep, canIndex = false, false

const noVectors = "there are no vector instructions"

func stepOverField(*group, *stencilStep, int, *[groupRows]span) { panic(noVectors) }

func stepOverCell(*group, *cellStep, int, *[groupRows]span) { panic(noVectors) }

func squeeze(*group, [][]byte) (rows, tokens int) { panic(noVectors) }

func classify(*jsonIndex, int) { panic(noVectors) }

func listFields(*jsonIndex, int) int { panic(noVectors) }

func matchNames(*group, *fieldTable, int, int, int) (field, itsRow, slot int) { panic(noVectors) }
