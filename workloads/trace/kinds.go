package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	idLike   = regexp.MustCompile(`^[\pL\d][\pL\d_-]*$`)
	withUnit = regexp.MustCompile(`^[-+]?\d*[.,]?\d+(\s?[%°]\pL*|\s\pL[\pL/²³]{0,4})$`)

	// sentinels are numbers that loggers write for no value.
	sentinels = []string{"-999", "-9999", "-99999", "-999.9", "-9999.9", "-32768"}
)

// evidence is what a column's cells in the sample say about its kind.
type evidence struct {
	numbers, wholes, words int
	point, comma           bool   // a number can be read only with that decimal mark
	unclear                *place // a number such as 1,234, which can be read with either
	id, word               *place // the first such as 46A, and the first that is neither that nor a number
	code                   bool   // digits that are no quantity: leading zeros, or too many
	distinct               map[string]bool
}

type place struct {
	line int
	cell string
}

func (f *File) gather(sample []record, column int) evidence {
	e := evidence{distinct: map[string]bool{}}
	for _, r := range sample {
		cell := r.cell(column)
		if f.missingNumber(cell) {
			continue
		}
		byPoint, point := parseNumber(cell, '.')
		byComma, comma := parseNumber(cell, ',')
		if !point && !comma {
			e.words, e.distinct[cell] = e.words+1, true
			if hasDigit(cell) && idLike.MatchString(cell) {
				e.id = cmp.Or(e.id, &place{r.line, cell})
			} else {
				e.word = cmp.Or(e.word, &place{r.line, cell})
			}
			continue
		}
		e.numbers++
		e.point, e.comma = e.point || !comma, e.comma || !point
		if point && comma && byPoint != byComma && e.unclear == nil {
			e.unclear = &place{r.line, cell}
		}
		if !strings.ContainsAny(cell, ".,") {
			e.wholes++
			e.code = e.code || allDigits(cell) && (cell[0] == '0' && len(cell) > 3 || len(cell) > 19)
		}
	}
	return e
}

// findKinds decides for each column whether it is text, or else what its decimal mark is.
func (f *File) findKinds(columns []*Column, sample []record) error {
	all := make([]evidence, len(f.names))
	var whole evidence
	for i := range all {
		if all[i] = f.gather(sample, i); all[i].words == 0 {
			whole.point, whole.comma = whole.point || all[i].point, whole.comma || all[i].comma
		}
	}
	for _, c := range columns {
		e := all[c.index]
		manyWords := e.words > e.numbers && len(e.distinct) > 3
		ids := e.wholes == e.numbers && (e.code || e.words > 0 && e.word == nil)
		switch {
		case c.text:
		case e.words > 0 && e.numbers == 0, manyWords, ids:
			c.text = true
			if e.word != nil && withUnit.MatchString(e.word.cell) {
				f.note(e.word.line, "column %s is read as text, as cells such as %s have a unit; remove it to compute with them", quote(c.Name), quote(e.word.cell))
			} else if ids && !e.code && e.numbers > e.words {
				f.note(e.id.line, "column %s is read as text, as %s is no number; if that is right, list the column under text", quote(c.Name), quote(e.id.cell))
			}
		default:
			var err error
			c.sure = e.point || e.comma || f.spec.Decimal != ""
			if c.mark, err = f.decimalMark(e, whole); err != nil {
				return err
			}
		}
	}
	return nil
}

// decimalMark goes by the column, and then by the whole file.
func (f *File) decimalMark(column, whole evidence) (byte, error) {
	t, isTable := f.format.(*table)
	switch {
	case f.spec.Decimal == "comma":
		return ',', nil
	case f.spec.Decimal == "point", column.point:
		return '.', nil
	case column.comma, column.unclear == nil && whole.comma && !whole.point:
		return ',', nil
	case column.unclear == nil:
		return '.', nil
	}
	cell := column.unclear.cell
	european := isTable && t.separator == semicolon && column.wholes > 0 && !whole.point
	if strings.Contains(cell, ",") && whole.comma && !whole.point {
		return ',', nil
	} else if strings.Contains(cell, ".") && (whole.point || !whole.comma) && !european {
		return '.', nil
	}
	return 0, errorAt(column.unclear.line, "the mark in %s may be one of decimals or of thousands; set decimal: point or decimal: comma", quote(cell))
}

// value returns a cell as JSON.
func (f *File) value(c *Column, r record) (string, error) {
	cell := r.cell(c.index)
	if c.text && f.missingText(cell) || !c.text && f.missingNumber(cell) {
		return Null, nil
	} else if c.text {
		text, err := json.Marshal(cell)
		return string(text), err
	}
	x, ok := parseNumber(cell, c.mark)
	switch {
	case !ok && isNumber(cell), ok && !c.sure && strings.ContainsAny(cell, ".,") && strings.IndexByte(cell, c.mark) < 0:
		return "", errorAt(r.line, "%s in column %s does not have the decimal mark %q; write all of its numbers alike, or set decimal",
			quote(cell), quote(c.Name), string(c.mark))
	case !ok:
		return "", &NotNumberError{cell, errorAt(r.line, "%s in column %s is no number; if it means no value, set missing: [%[1]s], "+
			"and if the column is text, set text: [%[3]s]", quote(cell), quote(c.Name), quote(cmp.Or(f.names[c.index], fmt.Sprint(c.index+1))))}
	case slices.Contains(f.numbers, x):
		return Null, nil
	}
	return formatNumber(x, cell), nil
}

// A NotNumberError reports a word in a column of numbers. The word may be the file's marker for a missing value.
type NotNumberError struct {
	Cell string
	error
}

func (e *NotNumberError) Unwrap() error { return e.error }
