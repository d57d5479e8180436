package trace

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLine   = 1 << 20  // bytes
	blockSize = 64 << 10 // bytes; even, for UTF-16

	// unnumbered is above the number of any line that has a true one.
	unnumbered = 1 << 40
)

// A line is numbered from 1 or, when the file is read backwards, from -1.
type line struct {
	number int
	text   string
}

type lines = iter.Seq2[line, error]

// A lineError says what is wrong on a line and, after a semicolon, how to mend it.
type lineError struct {
	number int
	text   string
}

func (e *lineError) Error() string { return e.text }

func errorAt(number int, format string, args ...any) error {
	return &lineError{number, fmt.Sprintf(format, args...)}
}

func tooLong(number int) error {
	return errorAt(number, "this line is over %d MiB; save the trace as text, with one reading on each line", maxLine>>20)
}

// A section is the bytes of a file from the start of one line to before the start of another.
type section struct{ start, end int64 }

var wholeFile = section{0, math.MaxInt64}

// readLines returns the lines of a file that are not blank.
func readLines(path string, backwards bool) lines { return readSection(path, wholeFile, backwards) }

// readSection returns those of a section. Unless it starts where reading does, their numbers count from unnumbered.
func readSection(path string, s section, backwards bool) lines {
	return func(yield func(line, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(line{}, err)
			return
		}
		defer file.Close()
		size, err := file.Seek(0, io.SeekEnd)
		if err != nil {
			yield(line{}, err)
			return
		}
		text := textOf(file, section{s.start, min(s.end, size)})
		read, first := text.readForwards, 1
		if backwards {
			read, first = text.readBackwards, -1
		}
		if backwards && s.end < size || !backwards && s.start > 0 {
			first *= unnumbered
		}
		var binary error
		err = read(first, func(number int, raw []byte) bool {
			if bytes.IndexByte(raw, 0) >= 0 {
				binary = errorAt(number, "the file is compressed, a workbook, or other binary data; unpack it, or save it as CSV in UTF-8")
				return false
			}
			text := decode(raw)
			return strings.TrimSpace(text) == "" || yield(line{number, text}, nil)
		})
		if err = errors.Join(err, binary); err != nil {
			yield(line{}, err)
		}
	}
}

// decode takes what is not UTF-8 for Windows-1252, which covers Latin-1. Joined files
// have byte-order marks in the middle, and DOS tools end a file with Ctrl-Z.
func decode(raw []byte) string {
	if !utf8.Valid(raw) {
		raw, _ = charmap.Windows1252.NewDecoder().Bytes(raw) // it maps every byte
	}
	return strings.Trim(string(raw), "\ufeff\x1a")
}

// A fileText is a section of an open file, and how its characters are written.
type fileText struct {
	*io.SectionReader
	encoding encoding.Encoding
	high     int // which byte of a pair is the high one in UTF-16; otherwise -1
}

func textOf(file *os.File, s section) fileText {
	t := fileText{io.NewSectionReader(file, s.start, s.end-s.start), encoding.Nop, -1}
	var mark [2]byte
	_, _ = file.ReadAt(mark[:], 0) // a shorter file has no mark
	switch string(mark[:]) {
	case "\xff\xfe":
		t.encoding, t.high = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 1
	case "\xfe\xff":
		t.encoding, t.high = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 0
	}
	return t
}

// lineStart returns the offset after the first line end from an offset on, or else the text's size.
func (t fileText) lineStart(offset int64) int64 {
	unit := make([]byte, 1) // of the encoding
	if t.high >= 0 {
		unit, offset = make([]byte, 2), offset&^1
	}
	rest := bufio.NewReader(io.NewSectionReader(t, offset, t.Size()))
	for {
		if _, err := io.ReadFull(rest, unit); err != nil {
			return t.Size() // reading the lines meets any error again
		}
		offset += int64(len(unit))
		char := unit[0]
		if t.high >= 0 && unit[t.high] != 0 {
			continue
		} else if t.high == 0 {
			char = unit[1]
		}
		if char == '\n' || char == '\r' {
			return offset
		}
	}
}

func (t fileText) readForwards(number int, each func(number int, raw []byte) bool) error {
	scanner := bufio.NewScanner(transform.NewReader(bufio.NewReaderSize(t, blockSize), t.encoding.NewDecoder()))
	scanner.Buffer(nil, maxLine)
	scanner.Split(splitLine)
	for ; scanner.Scan(); number++ {
		if !each(number, scanner.Bytes()) {
			return nil
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return tooLong(number)
	}
	return scanner.Err()
}

// splitLine ends a line at LF, CRLF or CR.
func splitLine(data []byte, atEnd bool) (advance int, token []byte, err error) {
	switch i := bytes.IndexAny(data, "\r\n"); {
	case i < 0 && atEnd && len(data) > 0:
		return len(data), data, nil
	case i < 0, i == len(data)-1 && data[i] == '\r' && !atEnd:
		return 0, nil, nil
	case bytes.HasPrefix(data[i:], []byte("\r\n")):
		return i + 2, data[:i], nil
	default:
		return i + 1, data[:i], nil
	}
}

// readBackwards counts only the lines that are not empty.
func (t fileText) readBackwards(number int, each func(number int, raw []byte) bool) (err error) {
	var rest []byte // of a line that starts before end
	for end := t.Size(); end > 0; {
		start := max(0, end-blockSize) &^ 1
		block := make([]byte, end-start)
		if _, err := t.ReadAt(block, start); err != nil {
			return err
		}
		if t.high >= 0 && start > 0 && block[t.high]&0xfc == 0xdc { // the second half of a character
			start, block = start+2, block[2:]
		}
		if block, err = t.encoding.NewDecoder().Bytes(block); err != nil {
			return err
		}
		rest, end = slices.Concat(block, rest), start
		for len(rest) > 0 {
			i := bytes.LastIndexAny(rest, "\r\n")
			if i < 0 && start > 0 {
				break
			}
			if raw := rest[i+1:]; len(raw) > 0 {
				if !each(number, raw) {
					return nil
				}
				number--
			}
			rest = rest[:max(0, i)]
		}
		if len(rest) > maxLine {
			return tooLong(number)
		}
	}
	return nil
}

// head returns the first items, as far as a sample goes.
func head[T any](items iter.Seq2[T, error], most int, size func(T) int) (first []T, err error) {
	total := 0
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		first = append(first, item)
		if total += size(item); len(first) == most || total > sampleBytes {
			break
		}
	}
	return first, nil
}
