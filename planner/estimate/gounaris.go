package estimate

// gounaris is the execution time of Gounaris et al. (section 2.4), where a query
// runs stride by stride, and each stride waits for its slowest operator:
//
//	TotalTime = Σ over strides of max(O + T)
//
// O is an operator's execution, and T the transfer of its output. The model has no
// rates, so it never saturates.
//
// Our readings: the query is one reading, and a stride is the operators at one depth.
// T includes the link's delay, and is the longest to any successor. Neither variant
// applies: one tuple cannot be sent while it is being made, and transfers on
// different links do not wait for each other. Money weighs nothing.
func gounaris(f *flow) float64 {
	t, strides := f.plainTimes(), make([]float64, len(f.steps)+1)
	for _, s := range f.steps {
		strides[s.depth] = max(strides[s.depth], stepTime(t, s))
		for _, input := range s.inputs {
			strides[input.depth] = max(strides[input.depth], stepTime(t, input)+f.edgeTime(t, input, s))
		}
	}
	total := 0.0
	for _, stride := range strides {
		total += stride
	}
	return total
}
