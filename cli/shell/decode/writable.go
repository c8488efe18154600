package decode

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// writable reads a value of one of Hadoop's classes, and returns it as Java prints it.
type writable func(*fields) string

var writables = map[string]writable{
	"Text":            (*fields).text,
	"NullWritable":    func(*fields) string { return "(null)" },
	"BooleanWritable": func(f *fields) string { return strconv.FormatBool(f.fixed(1) != 0) },
	"BytesWritable":   func(f *fields) string { return fmt.Sprintf("% x", f.bytes(f.fixed(4))) },
	"ByteWritable":    integer(1),
	"ShortWritable":   integer(2),
	"IntWritable":     integer(4),
	"LongWritable":    integer(8),
	"VIntWritable":    variableInteger,
	"VLongWritable":   variableInteger,
	"FloatWritable":   func(f *fields) string { return javaFloat(float64(math.Float32frombits(uint32(f.fixed(4)))), 32) },
	"DoubleWritable":  func(f *fields) string { return javaFloat(math.Float64frombits(uint64(f.fixed(8))), 64) },
}

func integer(size int64) writable {
	return func(f *fields) string { return strconv.FormatInt(f.fixed(size), 10) }
}

func variableInteger(f *fields) string { return strconv.FormatInt(f.variable(), 10) }

// javaFloat gives 3.0, 1.0E7 and Infinity.
func javaFloat(x float64, bits int) string {
	format := byte('E')
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "NaN"
	case math.IsInf(x, 1):
		return "Infinity"
	case math.IsInf(x, -1):
		return "-Infinity"
	case size == 0 || 1e-3 <= size && size < 1e7:
		format = 'f'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(x, format, -1, bits), "E")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if power, _ := strconv.Atoi(exponent); scientific {
		return digits + "E" + strconv.Itoa(power)
	}
	return digits
}
