package watermark

// Forget drops the partitions at some positions, and later reports leave them out.
func (i *Idleness) Forget(dropped func(p int) bool) {
	kept := i.partitions[:0]
	for p, h := range i.partitions {
		if !dropped(p) {
			kept = append(kept, h)
		}
	}
	i.partitions = kept
}
