package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fogstorm/workloads/input"
)

// jsonStart matches the start of an object or of a SenML pack. RIoTBench writes a time and a comma before it.
var jsonStart = regexp.MustCompile(`^\s*(?:(\d+),)?(\{\s*(?:"|$)|\[\s*(?:\{|$))`)

// jsonLines is a file with an object or a SenML pack on each line. Its columns are the names that they use.
type jsonLines struct {
	names []string
	index map[string]int
	senml bool

	// After the sample, a new name is passed over, unless every name is wanted.
	sampled, wantsAll bool
}

// A member is a name and its value, written as a table's cell would be.
type member struct{ name, cell string }

func isJSON(first []input.Line) bool {
	objects := 0
	for _, l := range first {
		if jsonStart.MatchString(l.Text) {
			objects++
		}
	}
	return 2*objects >= len(first) || slices.Contains([]string{"[", "{", "[{"}, strings.TrimSpace(first[0].Text))
}

func (j *jsonLines) columns() []string {
	j.sampled = true
	return j.names
}

// describes reports whether a column is the time or the base name of SenML, and so is not a measurement.
func (j *jsonLines) describes(name string) bool {
	return j.senml && (name == senmlTime || name == senmlBase)
}

func (j *jsonLines) records(all input.Lines) records {
	return func(yield func(record, error) bool) {
		for l, err := range all {
			var rows []record
			if err == nil && !strings.HasPrefix(l.Text, "#") && !strings.HasPrefix(l.Text, "//") {
				rows, err = j.rows(l)
			}
			if err != nil {
				yield(record{}, err)
				return
			}
			if l.Number < 0 {
				slices.Reverse(rows)
			}
			for _, r := range rows {
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}

func (j *jsonLines) rows(l input.Line) (rows []record, err error) {
	readings, err := j.readings(l.Text)
	if err != nil {
		return nil, input.ErrorAt(l.Number, "%v", err)
	}
	for _, members := range readings {
		r := record{l.Number, make([]string, len(j.names))}
		given := map[string]bool{}
		for _, m := range members {
			i, known := j.index[m.name]
			switch {
			case given[m.name]:
				return nil, input.ErrorAt(l.Number, "%s is given twice; keep one", input.Quote(m.name))
			case known:
				r.cells[i] = m.cell
			case j.sampled && j.wantsAll:
				return nil, input.ErrorAt(l.Number, "%s is in none of the first readings; list the fields that you want in columns",
					input.Quote(m.name))
			case j.sampled:
			case len(j.names) == maxColumns:
				return nil, input.ErrorAt(l.Number, "the file has over %d fields; remove those that you do not need", maxColumns)
			default:
				j.index[m.name] = len(j.names)
				j.names = append(j.names, m.name)
				r.cells = append(r.cells, m.cell)
			}
			given[m.name] = true
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func (j *jsonLines) readings(text string) ([][]member, error) {
	var stamp string
	if m := jsonStart.FindStringSubmatchIndex(text); m != nil {
		stamp = text[max(0, m[2]):max(0, m[3])]
		text = text[m[4]:]
	}
	text = input.NullOut(text, "NaN")
	var raw json.RawMessage
	if err := json.Unmarshal([]byte(text), &raw); err != nil {
		return nil, fmt.Errorf("this line is no JSON: %w; %s", err, oneALine)
	}
	if pack, ok := parsePack(raw, stamp); ok {
		if !j.sampled {
			j.senml = true
		}
		return pack.readings(), nil
	}
	object, fault := input.ParseJSON(text)
	if fault != nil {
		return nil, fault
	}
	members := flatten(object, "")
	switch {
	case object.Kind != '{':
		return nil, errors.New("this line is neither an object nor SenML; " + oneALine)
	case len(members) > maxColumns:
		return nil, fmt.Errorf("this line has over %d fields; %s", maxColumns, oneALine)
	case stamp != "":
		members = append(members, member{senmlTime, stamp})
	}
	return [][]member{members}, nil
}

const oneALine = "give each line one whole object or SenML pack (jq -c '.[]' makes such lines of an array)"

// flatten returns the values in an object or an array. What is nested gets a name such as gps.lat, or axes.1 in an array.
// It stops soon after maxColumns of them.
func flatten(n *input.Node, prefix string) (members []member) {
	for i, child := range n.Children {
		name := prefix + child.Key
		if n.Kind == '[' {
			name = prefix + strconv.Itoa(i+1)
		}
		if len(members) > maxColumns {
			break
		}
		if child.Kind == 0 {
			members = append(members, member{name, cellOf(child.Value)})
		} else {
			members = append(members, flatten(child, name+".")...)
		}
	}
	return members
}

func cellOf(token json.Token) string {
	switch token {
	case nil:
		return ""
	case true:
		return "1"
	case false:
		return "0"
	}
	return strings.TrimSpace(fmt.Sprint(token))
}

// The columns that hold a SenML reading's time and base name.
const (
	senmlTime = "t"
	senmlBase = "bn"
)

// A pack is SenML, as in RFC 8428: a base field holds until a later entry gives another.
type pack []entry

type entry struct {
	BaseName  *string `json:"bn"`
	BaseTime  scalar  `json:"bt"`
	BaseValue scalar  `json:"bv"`
	BaseSum   scalar  `json:"bs"`
	Name      string  `json:"n"`
	Time      scalar  `json:"t"`
	Value     scalar  `json:"v"`
	Sum       scalar  `json:"s"`
	Text      scalar  `json:"vs"`
	Flag      scalar  `json:"vb"`
	Data      scalar  `json:"vd"`

	// The drafts had the entries under e, text under sv, and flags under bv.
	Entries   pack   `json:"e"`
	DraftText scalar `json:"sv"`
}

// A scalar is a JSON value as a cell. RIoTBench writes numbers as strings.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	token, err := d.Token()
	if _, nested := token.(json.Delim); nested {
		return strconv.ErrSyntax
	}
	*s = scalar(cellOf(token))
	return err
}

// plus adds a base to a number. Anything else stays as it is, and is reported later as a bad cell.
func (s scalar) plus(base scalar) scalar {
	x, isNumber := input.ParseNumber(string(s), '.')
	if b, hasBase := input.ParseNumber(string(base), '.'); isNumber && hasBase {
		return scalar(strconv.FormatFloat(x+b, 'f', -1, 64))
	}
	return s
}

// parsePack reads a line that is SenML. The stamp is its time, if it has none of its own.
func parsePack(raw []byte, stamp string) (p pack, ok bool) {
	if raw[0] == '{' {
		var draft entry
		if !bytes.Contains(raw, []byte(`"e"`)) || json.Unmarshal(raw, &draft) != nil || draft.Entries == nil {
			return nil, false
		}
		p = pack{{BaseName: draft.BaseName, BaseTime: draft.BaseTime}}
		for _, e := range draft.Entries {
			e.Text = cmp.Or(e.Text, e.DraftText)
			e.Flag = cmp.Or(e.Flag, e.BaseValue)
			e.BaseValue = ""
			p = append(p, e)
		}
	} else if json.Unmarshal(raw, &p) != nil {
		return nil, false
	}
	if !slices.ContainsFunc(p, func(e entry) bool { return e.Name != "" || e.BaseName != nil }) {
		return nil, false
	}
	p[0].BaseTime = cmp.Or(p[0].BaseTime, scalar(stamp))
	return p, true
}

// readings returns the pack's entries as readings. A new one starts where a name comes again, or the base name changes.
func (p pack) readings() (all [][]member) {
	var base entry
	var baseName, lastBase string
	var named map[string]bool // in the last reading
	for _, e := range p {
		if e.BaseName != nil {
			baseName = *e.BaseName
		}
		base.BaseTime = cmp.Or(e.BaseTime, base.BaseTime)
		base.BaseValue = cmp.Or(e.BaseValue, base.BaseValue)
		base.BaseSum = cmp.Or(e.BaseSum, base.BaseSum)
		cell := cmp.Or(e.Value.plus(base.BaseValue), e.Text, e.Flag, e.Data, e.Sum.plus(base.BaseSum))
		if cell == "" && e.Name == "" {
			continue // The entry has only base fields.
		}
		name := cmp.Or(e.Name, baseName)
		if name == senmlTime || name == senmlBase {
			name = "n." + name
		}
		if named == nil || named[name] || e.Name != "" && baseName != lastBase {
			common := []member{{senmlTime, string(cmp.Or(e.Time.plus(base.BaseTime), base.BaseTime))}, {senmlBase, baseName}}
			all = append(all, slices.DeleteFunc(common, func(m member) bool { return m.cell == "" }))
			named = map[string]bool{}
			lastBase = baseName
		}
		all[len(all)-1] = append(all[len(all)-1], member{name, string(cell)})
		named[name] = true
	}
	return all
}
