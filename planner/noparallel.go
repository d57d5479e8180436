package planner

import "errors"

// ErrNeedsParallelism is the cause of the error of "no-parallelism" when it has
// proven that no plan puts each operator on one device.
var ErrNeedsParallelism = errors.New("no plan without parallelism exists")
