package format

// eachPacking runs a check with each way of packing tokens that this processor has.
func eachPacking(check func()) {
	if check(); canCompress {
		canCompress = false
		defer func() { canCompress = true }()
		check()
	}
}
