package flow

// An event is something that will happen.
type event struct {
	at     float64
	what   happening
	serial int32 // of a device's plan, to tell one that is out of date
	who    int32 // a device, link, thread or sensor, as suits what happens
	tuple  tuple
}

type happening uint8

const (
	due       happening = iota // a sensor's next batch
	arrival                    // a tuple reaches a thread
	delivery                   // a result reaches the device that gets it
	awake                      // a thread's sleep ends
	progress                   // a device finishes some work, uses up its quota or gets more
	landing                    // a link's next message reaches a device's downlink
	windowEnd                  // timed windows end
)

// An agenda is a binary heap of events, the next one first. It is the inner
// loop of every prediction, and container/heap would allocate for each event.
type agenda []event

func (a *agenda) add(e event) {
	*a = append(*a, e)
	h, i := *a, len(*a)-1
	for ; i > 0 && h[(i-1)/2].at > e.at; i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	h[i] = e
}

func (a *agenda) next() event {
	h := *a
	first, last := h[0], h[len(h)-1]
	*a = h[:len(h)-1]
	i, n := 0, len(h)-1
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && h[child+1].at < h[child].at {
			child++
		}
		if h[child].at >= last.at {
			break
		}
		h[i] = h[child]
	}
	h[i] = last
	return first
}
