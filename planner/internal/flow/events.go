package flow

// An event is a step of the simulation that is due at a time.
type event struct {
	at     float64
	kind   eventKind
	serial int32 // of a progress event; it is out of date if the device's serial has changed since
	who    int32 // the index of a device, link, thread or sensor, depending on the kind
	tuple  tuple
}

type eventKind uint8

const (
	due       eventKind = iota // a sensor's next batch
	arrival                    // a tuple reaches a thread
	delivery                   // a result reaches the device that gets it
	awake                      // a thread's sleep ends
	progress                   // a device finishes some work, uses up its quota or gets more
	leaving                    // a link's next message reaches a site's uplink
	entering                   // likewise a site's downlink
	landing                    // likewise a device's downlink
	called                     // a request reaches its service, or the answer its thread
	relayed                    // a published reading reaches its broker, may leave that, or reaches its spout
	windowEnd                  // timed windows end
	holdEnd                    // an instance passes on the tuples that it holds
)

// An eventQueue is a binary heap of events, the next one first. It is the inner
// loop of every prediction, and container/heap would allocate for each event.
type eventQueue []event

func (a *eventQueue) add(e event) {
	*a = append(*a, e)
	h, i := *a, len(*a)-1
	for ; i > 0 && h[(i-1)/2].at > e.at; i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	h[i] = e
}

func (a *eventQueue) next() event {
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
