package latency

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"fogstorm/workloads/input"
)

var (
	pingStart   = regexp.MustCompile(`^(?:[\d[][-\d:.TZ+/ \]]* )?(?:PING6\(.*--> (\S+)|(?:PING|Pinging) ([^\s(]+).*\bbytes\b)`)
	pingEnd     = regexp.MustCompile(`--- (\S+) ping6? statistics ---`)
	pingReply   = regexp.MustCompile(`(?:bytes from|^Reply from) .*\btime([=<])(\d+(?:[.,]\d+)?) ?ms`)
	pingAverage = regexp.MustCompile(`\b(?:rtt|round-trip) min/avg/max\S* = [\d.,]+/(\d+(?:[.,]\d+)?)/\S+ ms|` +
		`^Minimum = .*Average = (\d+)ms`)
	pingHeading = regexp.MustCompile(`^#+ *(?:(?i:from):? +(\S.*?)(?: +to +(\S.*))?|(\S.*?) *(?:->|→) *(\S.*))$`)
	pingPrompt  = regexp.MustCompile(`^\[?[\w.-]+@([\w.-]+).*?[$#%] +(.*)\bf?ping6? `)
	fpingLine   = regexp.MustCompile(`^(\S+) +: xmt/rcv/%loss = [\d/]+%(?:, min/avg/max = [\d.]+/([\d.]+)/)?`)
	// The other lines that ping prints.
	pingChatter = regexp.MustCompile(`(?i)^(?:\^C|Control-C|[-=#*]*)$|packets|ping|icmp_|request|reply from|bytes|round trip|failure`)
	// A reply in any language.
	foreignReply = regexp.MustCompile(`(?i)[=<] ?[\d.,]+ ?\pL+ TTL=\d|\bttl=\d+ \pL+=[\d.,]+`)
)

func isPing(text string) bool {
	signs := []*regexp.Regexp{pingStart, pingEnd, pingReply, fpingLine, foreignReply}
	for line := range strings.SplitSeq(text, "\n") {
		// Most lines of a large table are ruled out without the slower patterns.
		likely := strings.Contains(line, "ing") || strings.Contains(line, "ING") || strings.Contains(line, "=")
		if likely && slices.ContainsFunc(signs, func(p *regexp.Regexp) bool { return p.MatchString(strings.TrimSpace(line)) }) {
			return true
		}
	}
	return false
}

// replyTime returns the milliseconds in a match of pingReply. Windows' "<1ms" counts as the middle of its range.
func replyTime(match []string) string {
	if match[1] == "<" {
		return strconv.FormatFloat(leadingNumber(match[2])/2, 'f', -1, 64)
	}
	return strings.Replace(match[2], ",", ".", 1)
}

// A pingRun is the output of one ping command.
type pingRun struct {
	Pair
	host    string  // as ping calls the destination
	line    int     // its first; 0 before it starts
	sum     float64 // of its replies, in ms
	replies int
	ended   bool // its statistics have begun
}

// A pingReader follows any number of runs, and where each was made.
type pingReader struct {
	*pairs
	run    pingRun
	named  Pair   // by From or the last heading; To holds for one run
	prompt string // the host in the last shell prompt
	stray  int    // a line since the last run that ping did not print, or 0
}

// readPing reads each run's average from its summary or, where it was cut short, from its replies.
func readPing(to *pairs) {
	p := pingReader{pairs: to, named: Pair{From: to.From}}
	to.From = ""
	for i, line := range strings.Split(p.text, "\n") {
		p.read(i+1, strings.TrimSpace(line))
	}
	p.end("")
}

func (p *pingReader) read(number int, line string) {
	if m := pingHeading.FindStringSubmatch(line); m != nil {
		p.named = Pair{m[1] + m[3], m[2] + m[4]}
		p.moveTo("")
	} else if m := pingPrompt.FindStringSubmatch(line); m != nil {
		p.command(number, m[1], m[2])
	} else if m := pingStart.FindStringSubmatch(line); m != nil {
		p.begin(number, false)
		p.run.host = m[1] + m[2]
	} else if m := pingEnd.FindStringSubmatch(line); m != nil {
		p.begin(number, !p.run.ended && (p.run.host == "" || p.run.host == m[1]))
		p.run.host = m[1]
		p.run.ended = true
	} else if m := pingReply.FindStringSubmatch(line); m != nil && !strings.Contains(line, "DUP!") {
		p.begin(number, !p.run.ended)
		p.run.replies++
		p.run.sum += leadingNumber(replyTime(m))
	} else if m := pingAverage.FindStringSubmatch(line); m != nil {
		p.run.line = number
		p.stray = 0
		p.end(m[1] + m[2])
	} else if m := fpingLine.FindStringSubmatch(line); m != nil {
		p.begin(number, false)
		p.run.host = m[1]
		p.end(m[2])
	} else if foreignReply.MatchString(line) && !pingReply.MatchString(line) && p.run.host == "" {
		p.fail(number, notEnglish)
	} else if !pingChatter.MatchString(line) && len(p.sites) > 0 {
		p.stray = number
	}
}

// moveTo notes that the next run starts afresh, after a heading or after a prompt on the given host.
func (p *pingReader) moveTo(prompt string) {
	p.prompt = prompt
	p.run.ended = true
	p.stray = 0
}

const notEnglish = "this ping is not in English; run it with LC_ALL=C, or write its figures as a table"

// command handles a shell prompt on host, given the words before ping in its command.
func (p *pingReader) command(number int, host, before string) {
	if slices.ContainsFunc(strings.Fields(before), func(w string) bool { return w == "ssh" || w == "exec" }) {
		host = strings.TrimSpace(before)
		if p.named.From == "" {
			p.fail(number, `this ping ran on another host than the prompt's; put a line "# from SITE" above this one`)
		}
	}
	if p.named.From != "" && p.prompt != "" && p.prompt != host {
		p.fail(number, `ping now runs on %s, no longer on %s; put a line "# from SITE" above this one`,
			input.Quote(host), input.Quote(p.prompt))
	}
	p.moveTo(host)
}

// begin starts a run, unless this line carries on the one under way.
func (p *pingReader) begin(number int, carriesOn bool) {
	if p.run.line != 0 && carriesOn {
		return
	}
	p.end("")
	p.run = pingRun{Pair: Pair{cmp.Or(p.named.From, p.prompt), p.named.To}, line: number}
	if p.stray != 0 {
		p.noteOnce(p.stray, `this line was left out, so the pings below it are still from %s; `+
			`if it names their site, write it as "# from SITE"`, input.Quote(p.run.From))
	}
	p.named.To = ""
}

// end records the run under way, if there is one. The average is that of its summary, in ms, or empty.
func (p *pingReader) end(average string) {
	run := p.run
	p.run = pingRun{}
	run.To = cmp.Or(run.To, run.host)
	switch {
	case run.line == 0:
		return
	case run.To == "":
		p.fail(run.line, "no line above says which host was pinged; keep all of ping's output, from the line that starts with PING")
	case run.From == "":
		p.needOption("from", run.line, `ping does not say where it ran; `+
			`add from: SITE, or put a line "# from SITE" above each site's pings`)
	case leadingNumber(average) == 0 && run.replies > 0: // Windows rounds down to whole milliseconds.
		average = strconv.FormatFloat(run.sum/float64(run.replies), 'f', 6, 64)
	case average == "":
		p.note(run.line, "%s did not answer %s, so this ping gives no delay", input.Quote(run.To), input.Quote(run.From))
	}
	p.all = append(p.all, claim{time.Millisecond, RoundTrip, run.line})
	p.addPair(run.line, run.Pair, strings.Replace(average, ",", ".", 1))
}

var (
	replySequence = regexp.MustCompile(`\b(?:icmp_[sr]eq|seq)[= ](\d{1,9})\b`)
	replyStamp    = regexp.MustCompile(`^\[(\d+\.\d+)\]`)
	pingLost      = regexp.MustCompile(`^Request timed out|^Reply from .*(?:unreachable|expired)|^General failure`)
	pingSent      = regexp.MustCompile(`^(\d{1,9}) packets transmitted(?:.*, time (\d{1,9})ms)?`)
)

// readReplies reads each reply to one run of ping.
func readReplies(s *series) {
	if s.Column != "" || s.Time != "" {
		s.fail(1, "the output of ping has no columns; remove column and time")
	}
	var stamps []time.Duration
	var runs, sent int
	var interval time.Duration // between requests, if the summary shows it
	request := -1
	for i, line := range strings.Split(s.text, "\n") {
		number := i + 1
		line = strings.TrimSpace(line)
		if pingStart.MatchString(line) {
			runs++
			if runs > 1 {
				s.fail(number, "a second run of ping starts here; keep one run, or use the file as network.matrix")
			}
		} else if m := pingSent.FindStringSubmatch(line); m != nil {
			sent = int(leadingNumber(m[1]))
			if sent > 1 {
				interval = time.Duration(leadingNumber(m[2])) * time.Millisecond / time.Duration(sent-1)
			}
		} else if pingLost.MatchString(line) {
			request++
			s.gaps = append(s.gaps, number)
		} else if m := pingReply.FindStringSubmatch(line); m != nil && !strings.Contains(line, "DUP!") {
			request = requestOf(line, request)
			if stamp := replyStamp.FindStringSubmatch(line); stamp != nil {
				stamps = append(stamps, scaled(stamp[1], time.Second))
			}
			s.all = []claim{{time.Millisecond, RoundTrip, number}}
			s.figures = append(s.figures, figure{at: time.Duration(request), digits: replyTime(m), line: number})
		} else if m == nil && foreignReply.MatchString(line) {
			s.fail(number, notEnglish)
		}
	}
	if lost := sent - len(s.figures); lost > 0 {
		s.note(1, "%d of %d pings got no reply, so the delay before each holds; give the link a loss if packets were lost", lost, sent)
	}
	spaceReplies(s, stamps, interval)
}

// requestOf returns the number of the request that a reply answers. Ping's own count starts again at 65,536.
func requestOf(reply string, last int) int {
	m := replySequence.FindStringSubmatch(reply)
	if m == nil {
		return last + 1
	}
	n, _ := strconv.Atoi(m[1])
	if last < 0 {
		return n % (1 << 16)
	}
	return last + int(int16(n-last))
}

// spaceReplies turns the replies' request numbers, which their figures hold in place of a time, into times.
func spaceReplies(s *series, stamps []time.Duration, interval time.Duration) {
	switch {
	case len(s.figures) == 0:
		s.fail(1, "no line is a reply with its time; run ping without -q, to a host that answers")
	case s.Every > 0:
	case len(stamps) == len(s.figures):
		for i, f := range s.figures { // ping -D stamps the reply, but a delay holds from the request.
			s.figures[i].at = stamps[i] - scaled(f.digits, time.Millisecond)
		}
		return
	case interval > 0:
		s.Every = min(interval, maxStep)
	default:
		s.Every = time.Second
		s.note(s.figures[0].line, "ping does not say how often it sent, so its default of 1s was taken; if it ran with -i, add every")
	}
	for i, f := range s.figures {
		if f.at.Abs() > 2*maxLines {
			s.fail(f.line, "the count of requests leaps about; keep one run of ping, as it was printed")
		}
		s.figures[i].at *= s.Every
	}
}
